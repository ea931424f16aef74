#include "sim/run/simulator.h"

#include <gtest/gtest.h>

#include "sim/run/arrivals.h"
#include "sim/run/summary.h"
#include "support/scheduler/builders.h"

namespace kerf::test {
namespace {

TEST(Arrivals, TheListComesFirstAndDrawsFollowUntilTheLoadIsReached) {
  const std::vector<Pod> pods = {APod().gpus(1), APod(), APod().share(500)};
  const auto arrivals = plan_arrivals(pods, false, MilliGpu(100'000), 1);
  EXPECT_EQ(std::vector(arrivals.begin(), arrivals.begin() + 3),
            (std::vector<std::uint32_t>{0, 1, 2}));
  MilliGpu demand;
  for (const std::uint32_t pod : arrivals) demand += pods[pod].request.gpu.total();
  EXPECT_GE(demand.count(), 100'000);
  EXPECT_LT((demand - pods[arrivals.back()].request.gpu.total()).count(), 100'000);
}

TEST(Arrivals, ALowLoadCutsTheListShort) {
  const std::vector<Pod> pods(10, APod().gpus(1));
  EXPECT_EQ(plan_arrivals(pods, false, MilliGpu(3000), 1), (std::vector<std::uint32_t>{0, 1, 2}));
}

TEST(Simulator, ReportsAWorkedExample) {
  // The node has 2,000 thousandths. Both shares of 600 are placed, and three GPUs can never fit.
  // The share of 700 finds only 400 free on each GPU, and the share of 400 fits.
  const Experiment experiment{.nodes = {ANode("a").with_gpus(2)},
                              .workloads = {{"w",
                                             {APod().share(600), APod().share(600), APod().gpus(3),
                                              APod().share(700), APod().share(400)}}},
                              .policies = {"best-fit"},
                              .seeds = {1}};
  const std::vector<RunResult> runs = run_experiment(experiment, 1);
  const RunResult& run = runs.at(0);
  EXPECT_EQ(run.first_refusal_load, 245);
  EXPECT_EQ(run.end.sample.load, 265);
  EXPECT_EQ(run.end.sample.allocated, 80);
  EXPECT_EQ(run.at_full_load.value_or(Checkpoint()).sample.allocated, 60);
  EXPECT_EQ(run.curve.at(30).allocated, 30);
  // The 400 thousandths that stay free are too few for four of the five pods.
  EXPECT_EQ(run.end.sample.fragmented, (std::array<double, kCauses>{0, 16, 0}));
  EXPECT_EQ(run.end.refused_pods_by_reason, (std::array<std::int64_t, 5>{1, 0, 1, 0}));
  const Summary summary = summarise(runs).at(0);
  EXPECT_NEAR(summary.refused_by_size[1].value_or(0), 100.0 * 700 / 2300, 1e-9);
  EXPECT_EQ(summary.refused_by_size[4], 100);
  EXPECT_FALSE(summary.refused_by_size[2]);
}

TEST(Simulator, PodSizesFallIntoTheirClasses) {
  const auto name = [](int gpus) { return kPodSizeNames[size_class_of(GpuDemand::whole(gpus))]; };
  EXPECT_EQ(name(0), "no_gpu");
  EXPECT_EQ(name(1), "1_gpu");
  EXPECT_EQ(name(4), "3_to_4_gpus");
  EXPECT_EQ(name(5), "5_to_8_gpus");
  EXPECT_EQ(name(1000), "9_or_more_gpus");
}

}  // namespace
}  // namespace kerf::test
