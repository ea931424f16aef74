#include <gtest/gtest.h>

#include "model/limits.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {
namespace {

TEST(Shares, TwoPartGpusDoNotAddUpToOne) {
  TestCluster cluster({ANode("a").with_gpus(2)});
  cluster.run({APod().share(600), APod().share(600)});
  EXPECT_EQ(cluster.submit(APod().share(600)), WaitsBecause(Reason::kGpuFragmented));
  EXPECT_EQ(cluster.submit(APod().share(900)), WaitsBecause(Reason::kGpuFull));
  EXPECT_EQ(cluster.submit(APod().share(400)), RunsOn("a", {0}));
}

TEST(Shares, AWholeGpuIsNeverOneThatHoldsAShare) {
  TestCluster cluster({ANode("a").with_gpus(2)});
  cluster.run({APod().share(1)});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {1}));
  EXPECT_EQ(cluster.submit(APod().gpus(1)), WaitsBecause(Reason::kGpuFull));
}

TEST(Models, EachPodGetsItsOwnCardsOfAMixedNode) {
  TestCluster cluster(
      {ANode("a").with_gpus(1, "NVIDIA GeForce RTX 3090").with_gpus(3, "NVIDIA GeForce RTX 3070")});
  EXPECT_EQ(cluster.submit(APod().gpus(4).of("3070")), WaitsBecause(Reason::kTooLarge));
  EXPECT_EQ(cluster.submit(APod().gpus(3).of("3070")), RunsOn("a", {1, 2, 3}));
  EXPECT_EQ(cluster.submit(APod().gpus(1).of("3070")), WaitsBecause(Reason::kGpuFull));
  EXPECT_EQ(cluster.submit(APod().gpus(1).of("3090")), RunsOn("a", {0}));
}

TEST(Models, APodGoesOnlyWhereTheNameThatItAsksByIsOffered) {
  Node node = ANode("a").with_gpus(3, "NVIDIA A100-SXM4-40GB");
  node.gpus[0].pools = {{GpuPool::model("big")}};
  node.gpus[1].pools.emplace();
  node.gpus[2].pools = {{GpuPool(), GpuPool::model("big")}};
  TestCluster cluster({node, ANode("silent").with_gpus(1, "NVIDIA GeForce RTX 3070")});
  EXPECT_EQ(cluster.submit(APod().gpus(1).from("a100")), WaitsBecause(Reason::kNoSuchModel));
  EXPECT_EQ(cluster.submit(APod().gpus(1).from("3070")), RunsOn("silent", {0}));
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {2}));
  EXPECT_EQ(cluster.submit(APod().gpus(1).from("big")), RunsOn("a", {0}));
  EXPECT_EQ(cluster.submit(APod().share(1)), WaitsBecause(Reason::kGpuFull));
}

TEST(Models, AnA10IsNeitherAnA100NorAnA10G) {
  TestCluster cluster({ANode("a").with_gpus(1, "A100").with_gpus(1, "A10G")});
  EXPECT_EQ(cluster.submit(APod().gpus(1).of("A10")), WaitsBecause(Reason::kNoSuchModel));
}

TEST(Refusals, IdleGpusOnSeveralNodesAreFragmented) {
  TestCluster cluster({ANode("a").with_gpus(3), ANode("b").with_gpus(3)});
  cluster.run({APod().gpus(2), APod().gpus(2)});
  EXPECT_EQ(cluster.submit(APod().gpus(2)), WaitsBecause(Reason::kGpuFragmented));
}

TEST(Refusals, AGpuWithoutCpuIsStranded) {
  TestCluster cluster({ANode("a").with_gpus(2), ANode("b")});
  cluster.run({APod().gpus(1).cores(60)});
  EXPECT_EQ(cluster.submit(APod().gpus(1).cores(8)), WaitsBecause(Reason::kGpuStranded));
}

TEST(Refusals, PodsWithNoGpuTellFullFromFragmentedToo) {
  TestCluster cluster({ANode("a").gib(10), ANode("b").gib(10)});
  cluster.run({APod().gib(7), APod().gib(7)});
  EXPECT_EQ(cluster.submit(APod().gib(6)), WaitsBecause(Reason::kHostFragmented));
  EXPECT_EQ(cluster.submit(APod().gib(7)), WaitsBecause(Reason::kHostFull));
  EXPECT_EQ(cluster.submit(APod().gib(11)), WaitsBecause(Reason::kTooLarge));
}

TEST(Nodes, ATaintAdmitsOnlyThoseWhoTolerateIt) {
  TestCluster cluster({ANode("a").with_gpus(1).tainted("gpu")});
  EXPECT_EQ(cluster.submit(APod().gpus(1).tolerating("other")), WaitsBecause(Reason::kTainted));
  EXPECT_EQ(cluster.submit(APod().gpus(1).tolerating("gpu")), RunsOn("a", {0}));
}

TEST(Nodes, PodSlotsRunOut) {
  TestCluster cluster({ANode("a").slots(1)});
  cluster.run({APod()});
  EXPECT_EQ(cluster.submit(APod()), WaitsBecause(Reason::kHostFull));
}

TEST(Nodes, TiesGoByFileOrderOrByName) {
  const std::vector<Node> nodes = {ANode("b"), ANode("a")};
  EXPECT_EQ(TestCluster(nodes, {.node_order = NodeOrder::kAsAdded}).submit(APod()), RunsOn("b"));
  EXPECT_EQ(TestCluster(nodes, {.node_order = NodeOrder::kByName}).submit(APod()), RunsOn("a"));
}

TEST(Nodes, EveryPolicyFillsTheLargestNodeAllowed) {
  Node node = ANode("a").with_gpus(64);
  node.cpu = kMaxCpu;
  node.memory = kMaxMemory;
  Pod giant = APod().gpus(63);
  giant.request.cpu = kMaxCpu;
  giant.request.memory = kMaxMemory;
  for (const std::string& policy : live_policy_names()) {
    TestCluster cluster({node}, {policy});
    EXPECT_EQ(cluster.submit(APod().gpus(65)), WaitsBecause(Reason::kTooLarge)) << policy;
    cluster.run({giant, APod().gpus(1)});
    EXPECT_EQ(cluster.submit(APod().share(1)), WaitsBecause(Reason::kGpuFull)) << policy;
  }
}

}  // namespace
}  // namespace kerf::test
