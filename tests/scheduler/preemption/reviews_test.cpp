#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

// A pod that found no victims has to find them once there are some, although the engine remembers
// its estimates.

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string BudgetFor(const std::string& app, int allowed) {
  return fmt::format(
      "{{kind: PodDisruptionBudget, metadata: {{name: {0}}}, spec: {{selector: {{matchLabels: "
      "{{app: {0}}}}}}}, "
      "status: {{disruptionsAllowed: {1}}}}}",
      app, allowed);
}

std::string OnHost(const std::string& node) { return "nodeSelector: {host: " + node + "}"; }

TEST(Reviews, PodsThatCannotPreemptDoNotBlockOneThatCan) {
  const std::string avoids_web =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: host, labelSelector: {matchLabels: {app: web}}}]}}";
  const std::string port =
      "initContainers: [{name: i, restartPolicy: Always, ports: [{hostPort: 80}]}]";
  for (const std::string& obstacle :
       {OnHost("a"), avoids_web, port, std::string("preemptionPolicy: Never")}) {
    TeamCluster cluster({GpuNode("a", 1, "host: a"), GpuNode("b", 1, "host: b")},
                        {.policy = "best-fit", .min_run_time = Millis(100'000)});
    cluster.apply({P("equal").priority(9).with(OnHost("a")).yaml(),
                   P("batch").with(OnHost("b")).yaml(),
                   P("web")
                       .asking("cpu: 1")
                       .priority(9)
                       .label("app: web")
                       .with(port)
                       .with(OnHost("b"))
                       .yaml()});
    cluster.apply(P("blocked").priority(9).with(obstacle).times(50));
    cluster.apply(P("last").priority(9));
    cluster.wait(99);
    EXPECT_THAT(cluster.evicted(), IsEmpty());
    cluster.wait(1);
    EXPECT_THAT(cluster.evicted(), ElementsAre("batch")) << obstacle;
    EXPECT_EQ(cluster.reason("last"), Reason::kPreempting) << obstacle;
  }
}

TEST(Reviews, OneFailureStandsForAllLargerPodsButNotForSmallerOnes) {
  TeamCluster cluster({GpuNode("a", 1), P("equal").share(600).priority(9).yaml(),
                       BudgetFor("db", 0), P("db").share(400).label("app: db").yaml()},
                      {.policy = "best-fit", .keep_room_after = std::nullopt});
  for (int i = 0; i < 100; ++i) {
    cluster.apply(P(fmt::format("large-{:02}", i)).share(500 + i).priority(9));
  }
  cluster.apply(P("small").share(400).priority(9));
  cluster.wait(10);
  const std::int64_t before = cluster.engine().counts().attempts;
  cluster.apply({BudgetFor("db", 1)});
  cluster.wait(10);
  EXPECT_EQ(cluster.reason("small"), Reason::kPreempting);
  EXPECT_LE(cluster.engine().counts().attempts - before, 4);
}

TEST(Reviews, AQueueThatBeginsToBorrowLosesPodsOnNodesThatHaveNotChanged) {
  TeamCluster cluster({GpuNode("a", 1, "host: a"), GpuNode("b", 1, "host: b"),
                       AQueue("ours", "guarantee: {nvidia.com/gpu: 1}"),
                       AQueue("theirs", "guarantee: {nvidia.com/gpu: 1}"),
                       P("first").in("theirs").with(OnHost("a")).yaml()});
  cluster.apply(P("owner").in("ours").with(OnHost("a")));
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.apply(P("second").in("theirs").with(OnHost("b")));
  cluster.wait(5);
  EXPECT_THAT(cluster.evicted(), ElementsAre("first"));
}

TEST(Reviews, AGangBecomesAVictimWhenItsProtectedMemberOnAnotherNodeEnds) {
  TeamCluster cluster({GpuNode("a", 1, "host: a"), GpuNode("b", 1, "host: b"),
                       P("low").gang("g", 2).with(OnHost("a")).yaml(),
                       P("high").gang("g", 2).priority(9).with(OnHost("b")).yaml()});
  cluster.apply(P("urgent").priority(5).with(OnHost("a")));
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.end("high");
  cluster.wait(5);
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
}

TEST(Reviews, APodThatCouldNeverFitPreemptsOnANodeThatJoinsFull) {
  TeamCluster cluster({GpuNode("a", 1)});
  cluster.apply(P("urgent").gpus(2).priority(9));
  EXPECT_EQ(cluster.reason("urgent"), Reason::kTooLarge);
  cluster.apply({GpuNode("b", 2), P("batch").gpus(2).with("nodeName: b").yaml()});
  cluster.wait(5);
  EXPECT_THAT(cluster.evicted(), ElementsAre("batch"));
}

TEST(Reviews, ReclaimedRoomGoesToAHigherPriorityOnlyIfThatWouldNotBorrow) {
  const std::string avoids_web =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: host, labelSelector: {matchLabels: {app: web}}}]}}";
  TeamCluster cluster({GpuNode("a", 2, "host: a"), AQueue("ours", "guarantee: {nvidia.com/gpu: 1}"),
                       AQueue("theirs", "guarantee: {nvidia.com/gpu: 1}")});
  cluster.apply(P("borrower").in("theirs").gpus(2));
  cluster.apply(P("large").in("ours").gpus(2).priority(5));
  cluster.apply(P("web").in("ours").label("app: web"));
  cluster.apply(P("successor").in("theirs").with(avoids_web));
  cluster.end_the_evicted();
  cluster.wait(10);
  EXPECT_EQ(cluster.running("web"), 1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("borrower"));

  cluster.end("successor");
  cluster.wait(10);
  EXPECT_THAT(cluster.evicted(), ElementsAre("borrower", "web"));
}

TEST(Reviews, NobodyIsEvictedForAPodThatFindsRoomLaterInTheSameStep) {
  TeamCluster cluster(
      {GpuNode("a", 1, "host: a"), GpuNode("b", 1, "host: b"), P("batch").with(OnHost("a")).yaml(),
       P("db-a").asking("cpu: 1").priority(9).label("app: db").with(OnHost("a")).yaml()});
  cluster.apply(
      {P("urgent")
           .priority(9)
           .with("affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                 "[{topologyKey: host, labelSelector: {matchLabels: {app: db}}}]}}")
           .yaml(),
       P("db-b").asking("cpu: 1").label("app: db").with(OnHost("b")).yaml()});
  EXPECT_EQ(cluster.state("urgent"), "b:0");
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(VictimSearch, SparesThePodThatTheJobsAffinityNeeds) {
  TeamCluster cluster({GpuNode("a", 2, "host: a"), AQueue("team", "limit: {nvidia.com/gpu: 1}"),
                       P("db").in("team").label("app: db").yaml()});
  cluster.apply(P("urgent").in("team").priority(9).with(
      "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: host, labelSelector: {matchLabels: {app: db}}}]}}"));
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(VictimSearch, AZoneThatWasFullForOneMemberIsOpenToALaterOne) {
  std::vector<std::string> objects;
  for (const std::string name : {"a1", "a2", "a3", "b1", "b2", "b3"}) {
    objects.push_back(GpuNode(name, 1, fmt::format("host: {}, zone: {}", name, name.front())));
    objects.push_back(P("batch-" + name).with(OnHost(name)).yaml());
  }
  TeamCluster cluster(objects);
  cluster.apply(P("urgent")
                    .priority(9)
                    .gang("g", 6)
                    .label("app: urgent")
                    .with("topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, "
                          "labelSelector: {matchLabels: {app: urgent}}}]")
                    .times(6));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("urgent"), 6);
}

TEST(VictimSearch, EachMemberGoesToTheNodeOfItsOwnVolume) {
  std::vector<std::string> objects;
  std::vector<std::string> members;
  for (const auto& [member, node] : {std::pair("urgent-1", "a"), std::pair("urgent-0", "b")}) {
    objects.push_back(GpuNode(node, 1, fmt::format("host: {}", node)));
    objects.push_back(P(fmt::format("batch-{}", node)).with(OnHost(node)).yaml());
    objects.push_back(fmt::format(
        "{{kind: PersistentVolume, metadata: {{name: {0}}}, spec: {{nodeAffinity: {{required: "
        "{{nodeSelectorTerms: [{{matchExpressions: [{{key: host, operator: In, values: "
        "[{0}]}}]}}]}}}}}}}}",
        node));
    objects.push_back(
        fmt::format("{{kind: PersistentVolumeClaim, metadata: {{name: {0}, annotations: "
                    "{{pv.kubernetes.io/bind-completed: 'yes'}}}}, spec: {{volumeName: {0}}}}}",
                    node));
    members.push_back(
        P(member)
            .priority(9)
            .gang("g", 2)
            .with(fmt::format("volumes: [{{persistentVolumeClaim: {{claimName: {}}}}}]", node))
            .yaml());
  }
  TeamCluster cluster(objects);
  cluster.apply(members);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.state("urgent-0"), "b:0");
  EXPECT_EQ(cluster.state("urgent-1"), "a:0");
}

TEST(VictimSearch, FindsTheCheapestOfManyRacks) {
  std::vector<std::string> objects;
  for (int node = 0; node < 80; ++node) {
    const std::string name = fmt::format("n{}", node);
    objects.push_back(GpuNode(name, 1, fmt::format("host: {}, rack: r{}", name, node / 2)));
    // Every other rack has one pod that is cheaper still, and one that is dearer.
    const int priority = node / 2 == 27 ? 2 : 1 + (2 * (node % 2));
    objects.push_back(
        P(fmt::format("batch-{}", node)).priority(priority).with(OnHost(name)).yaml());
  }
  TeamCluster cluster(objects);
  cluster.apply(P("urgent").priority(9).gang("g", 2).note("kerf.dev/gang-topology: rack").times(2));
  EXPECT_THAT(cluster.evicted(), ElementsAre("batch-54", "batch-55"));
}

TEST(VictimSearch, ARequestIsNotTakenForItsRoundedEstimate) {
  // Freeing 32 cores is cheapest on the first nodes, but only the last one can free 40.
  std::vector<std::string> objects;
  for (int node = 0; node < 60; ++node) {
    const std::string name = fmt::format("n{}", node);
    const int cores = node == 59 ? 40 : 33;
    objects.push_back(GpuNode(name, 1, "host: " + name));
    objects.push_back(P("batch-" + name)
                          .asking(fmt::format("cpu: {}", cores))
                          .priority(node / 59)
                          .with(OnHost(name))
                          .yaml());
    objects.push_back(P("fixed-" + name)
                          .asking(fmt::format("cpu: {}", 64 - cores))
                          .priority(9)
                          .with(OnHost(name))
                          .yaml());
  }
  TeamCluster cluster(objects);
  cluster.apply(P("urgent").asking("cpu: 40").priority(9));
  EXPECT_THAT(cluster.evicted(), ElementsAre("batch-n59"));
}

}  // namespace
}  // namespace kerf::test
