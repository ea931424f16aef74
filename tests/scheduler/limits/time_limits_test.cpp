#include <optional>
#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(TimeLimits, APodIsWarnedAndThenEndedAtTheMaximum) {
  TeamCluster cluster(
      {GpuNode("n", 2), AQueue("a", "maxRunTime: 1h"), P("job").in("a").yaml(), P("free").yaml()});
  cluster.wait(3299);
  EXPECT_EQ(cluster.seconds_of_notice("job"), std::nullopt);
  cluster.wait(1);
  EXPECT_EQ(cluster.seconds_of_notice("job"), 300);
  cluster.change_leader();
  cluster.wait(299);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("job"));
  EXPECT_EQ(cluster.cause_of("job"), EvictionCause::kTimeLimit);
}

TEST(TimeLimits, APodThatDeclaresMoreWaitsUntilTheLimitIsRaised) {
  TeamCluster cluster({GpuNode("n", 1), AQueue("lab", "maxRunTime: 1h"),
                       AQueue("a", "parent: lab, maxRunTime: 9h"),
                       P("job").in("a").lasting("2h").yaml()});
  EXPECT_EQ(cluster.reason("job"), Reason::kRunTimeTooLong);
  EXPECT_THAT(cluster.state("job"),
              HasSubstr("7200 s, but the maxRunTime of the queue \"a\" is 3600 s"));
  cluster.apply({AQueue("lab", "maxRunTime: 2h")});
  EXPECT_EQ(cluster.running("job"), 1);
}

TEST(TimeLimits, TheDefaultEndsOnlyPodsThatDeclareNothing) {
  TeamCluster cluster({GpuNode("n", 2), AQueue("a", "maxRunTime: 4h, defaultRunTime: 1h"),
                       P("silent").in("a").yaml(), P("declared").in("a").lasting("2h").yaml()});
  cluster.wait((4 * 3600) - 1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("silent"));
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("declared", "silent"));
}

TEST(TimeLimits, LetBackfillPredictAStartAndFillTheGap) {
  TeamCluster cluster({GpuNode("n", 2), AQueue("long", "maxRunTime: 2h"),
                       AQueue("short", "defaultRunTime: 30m"), P("first").in("long").yaml()});
  cluster.apply(P("large").in("long").gpus(2));
  cluster.wait(60);
  cluster.apply({P("slow").in("long").yaml(), P("quick").in("short").yaml()});
  EXPECT_EQ(cluster.running("slow"), 0);
  EXPECT_EQ(cluster.running("quick"), 1);
  EXPECT_EQ(cluster.position_of("large")->expected_start, cluster.now() + Millis(7'140'000));
}

TEST(TimeLimits, ANewLimitStillGivesNoticeAndItsRemovalWithdrawsThat) {
  TeamCluster cluster({GpuNode("n", 1), AQueue("a", ""), P("job").in("a").yaml()});
  cluster.wait(86'400);
  cluster.apply({AQueue("a", "maxRunTime: 1h")});
  cluster.wait(200);
  cluster.apply({AQueue("b", "")});
  EXPECT_EQ(cluster.seconds_of_notice("job"), 100);
  cluster.apply({AQueue("a", "")});
  cluster.wait(86'400);
  EXPECT_EQ(cluster.seconds_of_notice("job"), std::nullopt);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(TimeLimits, EndAGangWholeAndRespectADisruptionBudget) {
  const auto budget = [](int allowed) {
    return fmt::format(
        "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {{name: b}}\n"
        "spec: {{selector: {{}}}}\nstatus: {{disruptionsAllowed: {}}}",
        allowed);
  };
  TeamCluster cluster({GpuNode("n", 3), AQueue("a", "maxRunTime: 1h"), budget(0)});
  cluster.apply(P("member").in("a").gang("g", 2).times(2));
  cluster.wait(1800);
  cluster.apply(P("late").in("a").gang("g", 2));
  cluster.wait(1900);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.apply({budget(3)});
  cluster.wait(10);
  EXPECT_THAT(cluster.evicted(), ElementsAre("late", "member-0", "member-1"));
}

TEST(TimeLimits, AMemberThatHasEndedTakesNoOtherWithIt) {
  TeamCluster cluster({GpuNode("n", 2), AQueue("a", "maxRunTime: 1h")});
  cluster.apply(P("early").in("a").gang("g", 1));
  cluster.wait(3000);
  cluster.apply(P("late").in("a").gang("g", 1));
  cluster.wait(400);
  EXPECT_EQ(cluster.seconds_of_notice("late"), 200);
  cluster.end("early");
  cluster.wait(3199);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("late"));
}

TEST(TimeLimits, AnEvictionThatADisruptionBudgetBlocksWaitsForAChange) {
  TeamCluster cluster({GpuNode("n", 1), AQueue("a", "maxRunTime: 1h"), P("job").in("a").yaml(),
                       "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: b}\n"
                       "spec: {selector: {}}\nstatus: {disruptionsAllowed: 0}"});
  cluster.wait(7200);
  EXPECT_EQ(cluster.engine().next_step_at(), std::nullopt);
}

TEST(TimeLimits, AQueueThatCannotBeReadEndsNothing) {
  TeamCluster cluster({GpuNode("n", 1), AQueue("a", ""), P("job").in("a").yaml()});
  cluster.apply({AQueue("a", "maxRunTime: 0s")});
  cluster.wait(86'400);
  EXPECT_THAT(cluster.queue("a").problem, HasSubstr("less than a second"));
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

}  // namespace
}  // namespace kerf::test
