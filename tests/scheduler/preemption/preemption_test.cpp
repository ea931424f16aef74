#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::string ABudget(const std::string& app, int allowed) {
  return fmt::format(
      "kind: PodDisruptionBudget\nmetadata: {{name: {0}}}\nspec: {{selector: {{matchLabels: {{app: "
      "{0}}}}}}}\n"
      "status: {{disruptionsAllowed: {1}}}",
      app, allowed);
}

TEST(Preemption, TakesTheLowestPriorityAndNominates) {
  TeamCluster cluster({GpuNode("a", 1), GpuNode("b", 1), P("middle").priority(5).yaml()});
  cluster.apply(P("low").priority(1));
  cluster.apply(P("high").priority(9));
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
  EXPECT_EQ(cluster.reason("high"), Reason::kPreempting);
  EXPECT_EQ(cluster.refusal("high").nominated_node, "b");
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.state("high"), "b:0");
}

TEST(Preemption, FreesOneGpuRatherThanSliversOfSeveral) {
  TeamCluster cluster({GpuNode("a", 2)});
  for (const auto& [name, milli] :
       {std::pair("big", 700), {"x", 300}, {"half", 550}, {"y", 250}, {"z", 200}}) {
    cluster.apply(P(name).share(milli));
  }
  cluster.apply(P("high").share(450).priority(9));
  EXPECT_THAT(cluster.evicted(), ElementsAre("y", "z"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.state("high"), "a:1");
}

TEST(Preemption, TakesOnlyPodsOnTheRightModel) {
  TeamCluster cluster({GpuNode("a", 2, "", "T4|A100"), P("on-t4").yaml(),
                       P("on-a100").priority(3).note("kerf.dev/gpu-models: A100").yaml()});
  cluster.apply(P("high").priority(9).note("kerf.dev/gpu-models: A100"));
  EXPECT_THAT(cluster.evicted(), ElementsAre("on-a100"));
}

TEST(Preemption, FreesCpuAndPortsToo) {
  const std::string port =
      "initContainers: [{name: side, restartPolicy: Always, ports: [{hostPort: 80}]}]";
  TeamCluster cluster({GpuNode("a", 4), P("cpu").asking("cpu: 60").yaml(),
                       P("port").asking("cpu: 1").with(port).yaml(), P("bystander").yaml()});
  cluster.apply(P("high").priority(9).asking("nvidia.com/gpu: 1, cpu: 8").with(port));
  EXPECT_THAT(cluster.evicted(), ElementsAre("cpu", "port"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("high"), 1);
}

TEST(Preemption, EvictsNobodyIfThePodWouldStillNotFit) {
  TeamCluster cluster({GpuNode("a", 2), GpuNode("b", 2)});
  for (const char* node : {"a", "b"}) {
    const std::string there = fmt::format("nodeSelector: {{kubernetes.io/hostname: {}}}", node);
    cluster.apply({P(std::string("low-") + node).with(there).yaml(),
                   P(std::string("top-") + node).priority(10).with(there).yaml()});
  }
  cluster.apply(P("two").gpus(2).priority(9));
  cluster.apply(P("elsewhere").priority(9).with("nodeSelector: {zone: none}"));
  cluster.apply(P("g").priority(9).gang("g", 3).times(3));
  cluster.apply(P("meek").priority(9).with("preemptionPolicy: Never"));
  cluster.apply(P("equal"));
  cluster.wait(600);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Preemption, WhileVictimsAreSlowToEndTakesNoMoreAndKeepsTheRoom) {
  TeamCluster cluster({GpuNode("a", 2), GpuNode("b", 2)});
  cluster.apply(P("low").times(4));
  cluster.apply(P("high").gpus(2).priority(9));
  const std::set<std::string> victims = cluster.evicted();
  ASSERT_THAT(victims, SizeIs(2));
  cluster.end(*victims.begin());
  cluster.apply(P("thief").priority(5).with("preemptionPolicy: Never"));
  cluster.wait(3600);
  cluster.change_leader();
  cluster.wait(3600);
  EXPECT_EQ(cluster.evicted(), victims);
  EXPECT_EQ(cluster.running("thief"), 0);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("high"), 1);
}

TEST(Preemption, AStillHigherPriorityTakesOverTheNomination) {
  TeamCluster cluster({GpuNode("a", 1), P("low").yaml()});
  cluster.apply(P("high").priority(5));
  cluster.apply(P("highest").priority(9));
  EXPECT_EQ(cluster.refusal("high").nominated_node, "");
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("highest"), 1);
}

TEST(Preemption, FreesTheRoomWhenTheNomineeGoes) {
  TeamCluster cluster({GpuNode("a", 2), P("low").yaml()});
  cluster.apply(P("high").gpus(2).priority(9));
  cluster.apply(P("next"));
  EXPECT_EQ(cluster.running("next"), 0);
  cluster.end("high");
  EXPECT_EQ(cluster.running("next"), 1);
}

TEST(Preemption, TakesAGangDownToItsSizeAndThenWhole) {
  TeamCluster cluster({GpuNode("a", 2), GpuNode("b", 2)});
  cluster.apply(P("g").gang("g", 3).times(4));
  cluster.apply(P("first").priority(9));
  EXPECT_EQ(cluster.running("g"), 3);
  cluster.apply(P("second").priority(9));
  EXPECT_EQ(cluster.running("g"), 0);
}

TEST(Preemption, PrefersALonePodToAWholeGang) {
  TeamCluster cluster({GpuNode("a", 4)});
  cluster.apply(P("g").gang("g", 2).times(2));
  cluster.apply(P("lone").times(2));
  cluster.apply(P("first").priority(9));
  EXPECT_EQ(cluster.running("g"), 2);
  EXPECT_EQ(cluster.running("lone"), 1);
}

TEST(Preemption, ForAGangReprievesWhatAWholeVictimMakesNeedless) {
  TeamCluster cluster({GpuNode("a", 2), GpuNode("b", 2), GpuNode("c", 2)});
  cluster.apply(P("lone").gpus(2));
  cluster.apply(P("old").gpus(2).gang("old", 2).times(2));
  cluster.apply(P("new").gpus(2).priority(9).gang("new", 2).times(2));
  EXPECT_THAT(cluster.evicted(), ElementsAre("old-0", "old-1"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("new"), 2);
}

TEST(Preemption, ForAGangKeepsToItsTopology) {
  TeamCluster cluster({GpuNode("a1", 1, "rack: a"), GpuNode("a2", 1, "rack: a"),
                       GpuNode("b1", 1, "rack: b"), GpuNode("b2", 1, "rack: b")});
  for (const auto& [name, priority] : {std::pair("w", 1), {"x", 7}, {"y", 3}, {"z", 2}}) {
    cluster.apply(P(name).priority(priority));
  }
  cluster.apply(P("g").priority(9).gang("g", 2).note("kerf.dev/gang-topology: rack").times(2));
  EXPECT_THAT(cluster.evicted(), ElementsAre("y", "z"));
}

TEST(Preemption, StaysWithinDisruptionBudgets) {
  TeamCluster cluster({GpuNode("a", 3), ABudget("web", 1), P("dear").priority(5).yaml()});
  cluster.apply(P("web").label("app: web").times(2));
  cluster.apply(P("high").priority(9).times(3));
  EXPECT_THAT(cluster.evicted(), AllOf(SizeIs(2), Contains("dear")));
  EXPECT_THAT(cluster.state("high-2"),
              HasSubstr("blocked by the disruption budget \"default/web\""));
  cluster.apply({ABudget("web", 0)});
  cluster.end_the_evicted();
  cluster.wait(10);
  EXPECT_EQ(cluster.running("web"), 1);
  cluster.apply({ABudget("web", 1)});
  cluster.wait(10);
  EXPECT_EQ(cluster.running("web"), 0);
}

TEST(Preemption, TakesAPendingVictimWhateverItsBudgetAllows) {
  const std::string web = P("web").label("app: web").with("nodeName: a").yaml();
  for (const auto& [phase, evictions] : {std::pair("Pending", 1U), {"Running", 0U}}) {
    TeamCluster cluster({GpuNode("a", 1), ABudget("web", 0), web + "\nstatus: {phase: Pending}"});
    cluster.apply(
        {web + fmt::format("\nstatus: {{phase: {}}}", phase), P("high").priority(9).yaml()});
    EXPECT_THAT(cluster.evicted(), SizeIs(evictions)) << phase;
  }
}

TEST(Preemption, LooksElsewhereOnceAnEvictionHasFailed) {
  TeamCluster cluster({GpuNode("a", 2), P("stubborn").yaml(), P("dear").priority(5).yaml()});
  cluster.apply(P("high").priority(9));
  cluster.tell(event::EvictionFailed{cluster.id_of("stubborn")});
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("high"), 1);
  EXPECT_EQ(cluster.running("stubborn"), 1);
}

TEST(Preemption, WaitsForTheMinimumRunTime) {
  TeamCluster cluster({GpuNode("a", 1), AQueue("top", "minRunTime: 10m"),
                       AQueue("q", "parent: top"), P("low").in("q").yaml()});
  cluster.apply(P("high").in("q").priority(9));
  cluster.wait(599);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
}

TEST(Preemption, LeavesWhatBelongsToTheNodeOrIsCritical) {
  TeamCluster cluster({GpuNode("a", 2), AQueue("q", "guarantee: {nvidia.com/gpu: 2}"),
                       P("daemon").owned_by("DaemonSet", "d").yaml(),
                       P("critical").priority(2'000'000'000).yaml()});
  cluster.apply({P("high").priority(9).yaml(), P("owed").in("q").yaml()});
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Preemption, ByPriorityStaysInItsQueueAndWorksAtItsLimit) {
  TeamCluster cluster({GpuNode("a", 3), AQueue("q", "limit: {nvidia.com/gpu: 1}"),
                       AQueue("other", ""), P("theirs").in("other").yaml(),
                       P("ours").in("q").priority(5).yaml()});
  cluster.apply(P("high").in("q").priority(9));
  EXPECT_THAT(cluster.evicted(), ElementsAre("ours"));
  EXPECT_EQ(cluster.running("high"), 0);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("high"), 1);
}

std::vector<std::string> TwoTeams() {
  return {GpuNode("a", 4), GpuNode("b", 4), AQueue("x", "guarantee: {nvidia.com/gpu: 4}"),
          AQueue("y", "guarantee: {nvidia.com/gpu: 4}")};
}

TEST(Reclaim, TakesBackWhatWasLentAndNoMoreWhateverThePriorities) {
  TeamCluster cluster(TwoTeams());
  cluster.apply(P("x").in("x").priority(100).times(8));
  EXPECT_EQ(cluster.running("x"), 8);
  cluster.apply(P("y").in("y").times(8));
  cluster.wait(600);
  EXPECT_THAT(cluster.evicted(), SizeIs(4));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("y"), 4);

  // The queue that lost its pods does not take the room back.
  cluster.apply(P("again").in("x").priority(100).times(4));
  cluster.wait(3600);
  EXPECT_THAT(cluster.evicted(), SizeIs(4));
}

TEST(Reclaim, NeverTakesFromAQueueWithinItsGuarantee) {
  TeamCluster cluster(TwoTeams());
  for (const char* node : {"a", "b"}) {
    cluster.apply(P(node).in("x").gpus(2).with(
        fmt::format("nodeSelector: {{kubernetes.io/hostname: {}}}", node)));
  }
  cluster.apply(P("y").in("y").gpus(4).priority(9));
  cluster.wait(600);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Reclaim, TakesAGangThatStraddlesItsGuaranteeOnlyOnce) {
  TeamCluster cluster(TwoTeams());
  cluster.apply(P("x").in("x").gpus(4).gang("x", 2).times(2));
  cluster.apply(P("y").in("y"));
  cluster.end_the_evicted();
  cluster.apply(P("again").in("x").gpus(4).gang("x", 2).times(2));
  cluster.wait(3600);
  EXPECT_THAT(cluster.evicted(), ElementsAre("x-0", "x-1"));
  EXPECT_EQ(cluster.running("y"), 1);
}

TEST(Reclaim, TakesACostlierVictimIfTheCheapestHasItselfReclaimed) {
  TeamCluster cluster({GpuNode("n", 4), AQueue("a", "guarantee: {nvidia.com/gpu: 1}"),
                       AQueue("b", "guarantee: {nvidia.com/gpu: 2}")});
  cluster.apply(P("unqueued").priority(5));
  cluster.apply(P("low").times(3));
  cluster.apply(P("gang").in("b").gang("gang", 2).times(2));
  cluster.end_the_evicted();
  cluster.end("low");
  cluster.apply(P("borrower").in("b").priority(9));
  ASSERT_EQ(cluster.running("gang") + cluster.running("borrower"), 3);

  cluster.apply(P("owed").in("a"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("owed"), 1);
  EXPECT_EQ(cluster.running("unqueued"), 0);
  EXPECT_EQ(cluster.running("gang") + cluster.running("borrower"), 3);
}

TEST(Reclaim, GoesByModel) {
  TeamCluster cluster({GpuNode("t", 2), GpuNode("a", 2, "", "A100"),
                       AQueue("q", "guarantee: {nvidia.com/gpu-a100: 1}")});
  cluster.apply(P("other").times(4));
  cluster.apply(P("p").in("q").times(2));
  cluster.end_the_evicted();
  EXPECT_THAT(cluster.nodes_of("p"), ElementsAre("a"));
  EXPECT_THAT(cluster.evicted(), SizeIs(1));
}

TEST(Reclaim, ServesADepartmentsGuaranteeForAnyOfItsTeams) {
  std::vector<std::string> objects = TwoTeams();
  objects.push_back(AQueue("team", "parent: y"));
  TeamCluster cluster(objects);
  cluster.apply(P("x").in("x").times(8));
  cluster.apply(P("team").in("team").times(6));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("team"), 4);
}

TEST(Reclaim, ThatABudgetBlocksShowsInTheQueuesReport) {
  TeamCluster cluster(TwoTeams());
  cluster.apply({ABudget("web", 0)});
  cluster.apply(P("x").in("x").label("app: web").times(8));
  cluster.apply(P("y").in("y"));
  EXPECT_EQ(cluster.queue("y").blocking_budget, "default/web");
  cluster.apply({ABudget("web", 1)});
  cluster.wait(5);
  EXPECT_EQ(cluster.queue("y").blocking_budget, "");
  EXPECT_THAT(cluster.evicted(), SizeIs(1));
}

}  // namespace
}  // namespace kerf::test
