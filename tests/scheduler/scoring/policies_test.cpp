#include <map>

#include <gtest/gtest.h>

#include "scheduler/scoring/policies/registry.h"
#include "scheduler/scoring/scoring_policy.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {
namespace {

// The score for `pod` of a single node on which `running` run. Comments derive the expected scores.
std::int64_t Score(const std::string& policy, const Node& node, const std::vector<Pod>& running,
                   const Pod& pod) {
  TestCluster cluster({node});
  cluster.run(running);
  const Ledger& ledger = cluster.engine().ledger();
  const std::vector<NodeId> nodes = ledger.nodes_in_order();
  const WorkloadMix mix;
  return make_policy(policy, 1)
      ->score(ledger.state(nodes.front()), ledger.shape_of(pod.request),
              Epoch::of(ledger, mix, nodes))
      .score;
}

TEST(BestFit, ScoresWhatWouldBeLeft) {
  // 100 × (1 - ½ × 60/128 - ½ × 3.5/8) = 54.7
  EXPECT_EQ(Score("best-fit", ANode("a").with_gpus(4), {}, APod().cores(4).share(500)), 54);
}

TEST(BestFit, ScalesByALargerNodeWhereThereIsOne) {
  // 100 × (1 - ½ × 192/256 - ½ × 8/16) = 37.5
  EXPECT_EQ(Score("best-fit", ANode("a").cores(256).with_gpus(16), {}, APod().cores(64).gpus(8)),
            37);
}

TEST(DotProduct, ScoresFreeTimesRequested) {
  // 100 × (1 - (64/128 × 32/128 + 4/8 × 2/8) / 2) = 87.5
  EXPECT_EQ(Score("dot-product", ANode("a").with_gpus(4), {}, APod().cores(32).gpus(2)), 87);
}

TEST(GpuPacking, PrefersUsedGpusThenUsedNodesThenSmallIdleNodes) {
  const Node node = ANode("a").with_gpus(4);
  EXPECT_EQ(Score("gpu-packing", node, {APod().share(350)}, APod().share(200)), 94);
  EXPECT_EQ(Score("gpu-packing", node, {APod().share(350)}, APod().gpus(2)), 48);
  EXPECT_EQ(Score("gpu-packing", node, {APod().cores(1)}, APod().gpus(2)), 29);
  EXPECT_EQ(Score("gpu-packing", node, {APod().share(350)}, APod().cores(1)), 0);
}

TEST(GpuPacking, ScoresSeveralSharesByTheFullestOfTheirGpus) {
  Ledger ledger(NodeOrder::kAsAdded);
  const NodeId id = ledger.put_node(ANode("a").with_gpus(2));
  Request request = APod().share(200).request;
  request.gpu.count = 2;
  for (const std::uint32_t used : {0U, 1U}) {
    NodeState node = ledger.state(id);
    node.take({.gpus = {{.gpu = used, .compute = MilliGpu(350)}}});
    EXPECT_EQ(make_policy("gpu-packing", 1)->score(node, ledger.shape_of(request), {}).score, 94);
  }
}

TEST(GpuClustering, PrefersNodesWithPodsOfItsOwnSize) {
  const Node node = ANode("a").with_gpus(8);
  EXPECT_EQ(Score("gpu-clustering", node, {APod().gpus(2)}, APod().gpus(2)), 75 + 6);
  EXPECT_EQ(Score("gpu-clustering", node, {APod().gpus(2), APod().gpus(1)}, APod().gpus(2)),
            50 + 9);
  EXPECT_EQ(Score("gpu-clustering", node, {}, APod().gpus(2)), 25);
  EXPECT_EQ(Score("gpu-clustering", node, {APod().share(500)}, APod().gpus(1)), 1);
  EXPECT_EQ(Score("gpu-clustering", node, {APod().gpus(2)}, APod().cores(1)), 0);
}

TEST(Random, ChoosesEvenlyAmongNodesAndThenGpusThatFit) {
  TestCluster cluster({ANode("a").with_gpus(1), ANode("b").with_gpus(1, "A10"),
                       ANode("c").with_gpus(1).with_gpus(1, "A10").with_gpus(1)},
                      {"random"});
  std::map<Outcome, int> counts;
  for (std::size_t pod = 0; pod < 2000; ++pod) {
    ++counts[cluster.submit(APod().share(100).of("T4"))];
    cluster.step({event::PodRemoved{PodId(pod)}});
  }
  EXPECT_EQ(counts.size(), 3);
  EXPECT_NEAR(counts[RunsOn("a", {0})], 1000, 80);
  EXPECT_NEAR(counts[RunsOn("c", {0})], 500, 80);
  EXPECT_NEAR(counts[RunsOn("c", {2})], 500, 80);
}

}  // namespace
}  // namespace kerf::test
