#include "sim/run/ceiling.h"

#include <gtest/gtest.h>

#include "support/scheduler/builders.h"

namespace kerf::test {
namespace {

Ceilings AtFullLoad(const std::vector<Node>& nodes, const std::vector<Pod>& pods) {
  MilliGpu capacity;
  for (const Node& node : nodes) capacity += gpu_capacity(node);
  return ceilings_for(nodes, mix_of(pods), capacity);
}

TEST(Ceilings, OnlyTheOracleMayPreferTheSizesThatPackWell) {
  // In order, each pair of a share of 600 and a whole GPU takes two GPUs. The oracle takes all five
  // whole GPUs, and then three shares of 600.
  const Ceilings found = AtFullLoad({ANode("a").with_gpus(8)}, {APod().share(600), APod().gpus(1)});
  EXPECT_NEAR(found.in_order, 80, 1e-6);
  EXPECT_NEAR(found.oracle, 85, 1e-6);
}

TEST(Ceilings, SharesThatAddUpFillEveryGpu) {
  EXPECT_NEAR(
      AtFullLoad({ANode("a").with_gpus(8)}, {APod().share(700), APod().share(300)}).in_order, 100,
      1e-6);
}

TEST(Ceilings, TheOracleAccountsForCpuMemoryAndModels) {
  const std::vector<Node> nodes = {ANode("a").with_gpus(8, "T4"), ANode("b").with_gpus(2, "A10")};
  EXPECT_NEAR(AtFullLoad(nodes, {APod().gpus(1).cores(16)}).oracle, 60, 1e-6);
  EXPECT_NEAR(AtFullLoad(nodes, {APod().gpus(1).gib(128)}).oracle, 40, 1e-6);
  EXPECT_NEAR(AtFullLoad(nodes, {APod().gpus(1).of("A10")}).oracle, 20, 1e-6);
  EXPECT_EQ(AtFullLoad(nodes, {APod().gpus(9)}).oracle, 0);
}

TEST(Ceilings, EndlessVarietyIsMergedWithoutLoweringThem) {
  std::vector<Pod> pods;
  for (int i = 0; i < 4000; ++i) {
    pods.push_back(APod().share(1 + (i % 999)));
    pods.back().request.cpu = MilliCpu(i);
  }
  EXPECT_GT(AtFullLoad({ANode("a").with_gpus(8)}, pods).oracle, 99);
}

}  // namespace
}  // namespace kerf::test
