#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kHour = 3600;

TeamCluster WithFairShare(const std::vector<std::string>& objects) {
  return TeamCluster(objects, {.policy = "best-fit", .preempts_for_fair_share = true});
}

TEST(FairShare, IsOffByDefault) {
  TeamCluster cluster({GpuNode("n", 8), AQueue("a", ""), AQueue("b", "")});
  cluster.apply(P("a").in("a").times(8));
  cluster.apply(P("b").in("b").times(8));
  cluster.wait(kHour);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(FairShare, ALateTeamGetsItsShareByWeightAndNothingGoesBack) {
  TeamCluster cluster = WithFairShare({GpuNode("n", 8), AQueue("a", ""), AQueue("b", "weight: 3")});
  cluster.apply(P("a").in("a").times(16));
  cluster.wait(24 * kHour);
  cluster.apply(P("b").in("b").times(16));
  ASSERT_EQ(cluster.evicted().size(), 6);
  EXPECT_EQ(cluster.cause_of(*cluster.evicted().begin()), EvictionCause::kFairShare);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("b"), 6);
  for (int hour = 0; hour < 48; ++hour) {
    cluster.wait(kHour);
    cluster.apply(P(fmt::format("more{}", hour)).in(hour % 2 == 0 ? "a" : "b"));
  }
  EXPECT_EQ(cluster.evicted().size(), 6);
}

TEST(FairShare, WaitsForTheMinimumRunTime) {
  TeamCluster cluster =
      WithFairShare({GpuNode("n", 4), AQueue("a", "minRunTime: 10m"), AQueue("b", "")});
  cluster.apply(P("a").in("a").times(4));
  cluster.apply(P("b").in("b").times(4));
  cluster.wait(599);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(3);
  EXPECT_EQ(cluster.evicted().size(), 2);
}

TEST(FairShare, LeavesAGuaranteeAloneAndIgnoresDemandThatCanNeverFit) {
  TeamCluster cluster =
      WithFairShare({GpuNode("n", 8), AQueue("a", "guarantee: {nvidia.com/gpu: 4}"),
                     AQueue("b", ""), AQueue("c", "")});
  cluster.apply(P("a").in("a").times(8));
  cluster.apply(P("huge").in("c").gpus(64));
  cluster.apply(P("b").in("b").times(8));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("a"), 6);
  EXPECT_EQ(cluster.running("b"), 2);
}

TEST(FairShare, IsDividedAtEachLevelOfTheTree) {
  TeamCluster cluster =
      WithFairShare({GpuNode("n", 8), AQueue("left", ""), AQueue("a", "parent: left"),
                     AQueue("b", "parent: left"), AQueue("right", "")});
  cluster.apply(P("right").in("right").times(8));
  cluster.apply(P("a").in("a").times(8));
  cluster.end_the_evicted();
  cluster.apply(P("b").in("b").times(8));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("right"), 4);
  EXPECT_EQ(cluster.running("a"), 2);
  EXPECT_EQ(cluster.running("b"), 2);
}

TEST(FairShare, ATeamThatHadTheWholeClusterReclaimsItsHalfOnlyAsThatUseFades) {
  TeamCluster cluster = WithFairShare({GpuNode("n", 12), AQueue("a", ""), AQueue("b", "")});
  cluster.apply(P("old").in("a").times(12));
  cluster.wait(24 * kHour);
  cluster.end("old");
  cluster.apply(P("b").in("b").times(12));
  cluster.apply(P("a").in("a").times(12));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("a"), 4);
  cluster.wait(6 * kHour);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("a"), 6);
}

TEST(FairShare, SmallJobsOfASiblingDoNotStarveALargeOneUnderTheParentsLimit) {
  TeamCluster cluster({GpuNode("n", 16), AQueue("lab", "limit: {nvidia.com/gpu: 4}"),
                       AQueue("a", "parent: lab"), AQueue("b", "parent: lab")});
  cluster.apply(P("small").in("b").times(4));
  cluster.apply(P("large").in("a").gpus(4));
  cluster.wait(60);
  cluster.apply(P("later").in("b").times(8));
  for (int i = 0; i < 3; ++i) cluster.end(fmt::format("small-{}", i));
  EXPECT_EQ(cluster.running("later"), 0);
  cluster.apply(P("last").in("b"));
  EXPECT_THAT(cluster.state("last"), HasSubstr("reserved for \"large\", which has waited longer"));
  cluster.end("small");
  EXPECT_EQ(cluster.running("large"), 1);
  cluster.end("large");
  EXPECT_EQ(cluster.running("later") + cluster.running("last"), 4);
}

TEST(FairShare, IsTheCauseIfTheOnlyGuaranteeIsBelowWhereTheQueuesPart) {
  TeamCluster cluster =
      WithFairShare({GpuNode("n", 8), AQueue("left", "guarantee: {nvidia.com/gpu: 2}"),
                     AQueue("a", "parent: left, guarantee: {nvidia.com/gpu: 2}"),
                     AQueue("b", "parent: left, minRunTime: 10h"), AQueue("right", "")});
  cluster.apply(P("b").in("b").times(2));
  cluster.apply(P("right").in("right").times(6));
  cluster.apply(P("a").in("a"));
  ASSERT_THAT(cluster.evicted(), testing::ElementsAre(HasSubstr("right")));
  EXPECT_EQ(cluster.cause_of(*cluster.evicted().begin()), EvictionCause::kFairShare);
}

TEST(Reclaim, NoPodIsEvictedForAJobWhoseAffinityALaterBindOfTheSameStepBreaks) {
  const auto near = [](const char* app) {
    return fmt::format(
        "affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "[{{topologyKey: host, labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
        app);
  };
  TeamCluster cluster({GpuNode("one", 3, "host: one"),
                       AQueue("a", "guarantee: {nvidia.com/gpu: 4}"), AQueue("b", "")});
  cluster.apply(P("old").gpus(2).label("app: db"));
  cluster.apply({GpuNode("two", 2, "host: two")});
  // Without `old`, `large` would be the first pod of its kind, and could go anywhere.
  cluster.apply({P("small").in("a").priority(1).label("app: db").with(near("web")).yaml(),
                 P("large").in("a").gpus(3).label("app: db").with(near("db")).yaml(),
                 P("web").in("b").label("app: web").with("nodeSelector: {host: two}").yaml()});
  EXPECT_EQ(cluster.running("small"), 1);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

}  // namespace
}  // namespace kerf::test
