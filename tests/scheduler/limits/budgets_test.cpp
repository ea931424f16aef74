#include <string>

#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int kAnHour = 3600;

TEST(Budgets, PastItsBudgetAQueueRunsOnlyOnWhatNobodyElseWants) {
  TeamCluster cluster(
      {GpuNode("n", 4), AQueue("b", ""),
       AQueue("a", "guarantee: {nvidia.com/gpu: 4}, budget: {gpuHours: 8, window: 30h}")});
  cluster.apply(P("a").in("a").times(6));
  cluster.apply(P("b").in("b").times(3));
  cluster.wait((2 * kAnHour) - 1);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(3);
  ASSERT_EQ(cluster.evicted().size(), 3);
  EXPECT_EQ(cluster.cause_of(*cluster.evicted().begin()), EvictionCause::kOverBudget);
  EXPECT_TRUE(cluster.queue("a").is_over_budget);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("b"), 3);
  cluster.end("b");
  EXPECT_EQ(cluster.running("a"), 3);
}

TEST(Budgets, TheGuaranteeReturnsAsUseLeavesTheWindow) {
  TeamCluster cluster(
      {GpuNode("n", 4), AQueue("b", ""),
       AQueue("a", "guarantee: {nvidia.com/gpu: 4}, budget: {gpuHours: 8, window: 30h}"),
       P("first").in("a").gpus(4).yaml()});
  cluster.wait(2 * kAnHour);
  cluster.end("first");
  cluster.apply(P("b").in("b").gpus(4));
  cluster.apply(P("second").in("a").gpus(4));
  cluster.wait(28 * kAnHour);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(2 * kAnHour);
  EXPECT_THAT(cluster.evicted(), ElementsAre("b"));
}

TEST(Budgets, WeighModelsAndSharesAndCoverDescendants) {
  TeamCluster cluster(
      {GpuNode("fast", 2, "", "H100"), GpuNode("slow", 1), AQueue("a", "parent: lab"),
       AQueue("lab", "budget: {gpuHours: 100, window: 720h, modelWeights: {h100: 2.5}}"),
       P("big").in("a").gpus(2).yaml(), P("small").in("a").share(500).yaml()});
  cluster.wait(10 * kAnHour);
  EXPECT_EQ(cluster.queue("lab").milli_gpu_hours_used, 55'000);
  EXPECT_FALSE(cluster.queue("a").is_over_budget);
  cluster.wait(10 * kAnHour);
  EXPECT_TRUE(cluster.queue("a").is_over_budget);
}

TEST(Budgets, AQueueThatIsInvalidForAWhileKeepsItsUse) {
  const std::string budget = "budget: {gpuHours: 100, window: 720h}";
  TeamCluster cluster({GpuNode("n", 1), AQueue("a", budget), P("job").in("a").yaml()});
  cluster.wait(kAnHour);
  cluster.apply({AQueue("a", budget + ", maxRunTime: never")});
  cluster.apply({AQueue("a", budget)});
  EXPECT_EQ(cluster.queue("a").milli_gpu_hours_used, 1000);
}

TEST(Budgets, ANewLeaderNeitherLosesNorDoublesUse) {
  TeamCluster cluster({GpuNode("n", 4), AQueue("a", "budget: {gpuHours: 100, window: 720h}"),
                       P("ended").in("a").yaml(), P("long").in("a").gpus(2).yaml()});
  cluster.wait(kAnHour);
  cluster.end("ended");
  cluster.wait(kAnHour);
  const BudgetUse saved = cluster.engine().budget_use();
  cluster.wait(kAnHour);
  cluster.apply(P("new").in("a"));
  cluster.wait(kAnHour);
  ASSERT_EQ(cluster.queue("a").milli_gpu_hours_used, 10'000);
  for (int leaders = 0; leaders < 2; ++leaders) {
    cluster.change_leader();
    cluster.tell(event::BudgetsRestored{saved});
    EXPECT_EQ(cluster.queue("a").milli_gpu_hours_used, 10'000);
  }
}

}  // namespace
}  // namespace kerf::test
