#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/portable_math.h"
#include "k8s/objects/mix_codec.h"
#include "scheduler/scoring/policies/kerf/leftover_waste.h"
#include "support/results.h"
#include "support/scheduler/random_fill.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {
namespace {

// Where `pod` is placed on a cluster that expects `usual` and has `running` on its first node.
Outcome PlaceOf(const Pod& pod, const std::vector<Node>& nodes, const std::vector<Pod>& usual,
                const std::vector<Pod>& running = {}) {
  WorkloadMix mix;
  for (const Pod& one : usual) mix[one.request] += 10;
  TestCluster cluster(nodes, {.policy = "kerf", .mix = mix});
  for (std::size_t i = 0; i < running.size(); ++i) {
    const BoundPod bound_pod{nodes.front().name, running[i].request, {"GPU-" + std::to_string(i)}};
    cluster.step({event::PodBound{PodId(100 + i), bound_pod}});
  }
  return cluster.submit(pod);
}

TEST(KerfPolicy, ASmallShareGoesWhereNothingElseWouldFit) {
  // The tightest GPU has 300 free, which just fits an expected 300. On the GPU with 450 free, 150
  // would otherwise be wasted.
  EXPECT_EQ(PlaceOf(APod().share(150), {ANode("a").with_gpus(8)}, {APod().share(300)},
                    {APod().share(700), APod().share(550)}),
            RunsOn("a", {1}));
}

TEST(KerfPolicy, APodOfAnyModelKeepsOffTheOneThatOthersDependOn) {
  const std::vector<Node> nodes = {ANode("a").with_gpus(2, "T4"), ANode("b").with_gpus(2, "A10")};
  EXPECT_EQ(PlaceOf(APod().gpus(1), nodes, {APod().gpus(1)}), RunsOn("a", {0}));
  EXPECT_EQ(PlaceOf(APod().gpus(1), nodes, {APod().gpus(1), APod().gpus(1).of("T4")}),
            RunsOn("b", {0}));
}

TEST(KerfPolicy, UsesUpNoModelOfALargeClusterButFillsOneNodeOfASmallOneFirst) {
  const auto placed_on_t4s = [](int nodes_of_each) {
    Engine engine({});
    for (int i = 0; i < 2 * nodes_of_each; ++i) {
      const Node node = ANode(std::to_string(i)).with_gpus(8, i < nodes_of_each ? "T4" : "A10");
      engine.step({}, {event::NodeChanged{node}});
    }
    int count = 0;
    for (int i = 0; i < 8 * nodes_of_each; ++i) {
      const Pod pod = APod().gpus(1);
      const auto actions =
          engine.step({}, {event::PodPending{PodId(static_cast<std::size_t>(i)), pod}});
      count += std::cmp_less(std::get<action::Bind>(actions.front()).node.index(), nodes_of_each)
                   ? 1
                   : 0;
    }
    return count;
  };
  EXPECT_EQ(placed_on_t4s(1), 8);
  EXPECT_LT(placed_on_t4s(50), 300);
}

TEST(KerfPolicy, APodWithNoGpuLeavesTheCpuAndMemoryThatGpusNeed) {
  const std::vector<Node> nodes = {ANode("a").with_gpus(8), ANode("b").with_gpus(2)};
  EXPECT_EQ(PlaceOf(APod().cores(32), nodes, {APod().gpus(1).cores(8)}), RunsOn("b"));
  EXPECT_EQ(PlaceOf(APod().gib(128), nodes, {APod().gpus(1).gib(32)}), RunsOn("b"));
}

TEST(KerfPolicy, AWholeNodeIsKeptForALargePod) {
  const std::vector<Node> nodes = {ANode("a").with_gpus(8), ANode("b").with_gpus(2)};
  EXPECT_EQ(PlaceOf(APod().gpus(1), nodes, {APod().gpus(1), APod().gpus(8)}), RunsOn("b", {0}));
}

TEST(KerfPolicy, AGpuWhoseMemoryIsTakenCountsAsFull) {
  // Both GPUs have nearly all their compute free, but only the second is filled by 4 GiB more.
  const auto hungry = [](int gib) { return APod().share(1).gpu_gib(gib); };
  EXPECT_EQ(PlaceOf(hungry(4), {ANode("a").with_gpus(8)}, {hungry(8)}, {hungry(8), hungry(12)}),
            RunsOn("a", {1}));
}

TEST(KerfPolicy, KnowingNothingItFillsOneGpuBeforeTheNext) {
  EXPECT_EQ(PlaceOf(APod().share(100), {ANode("a").with_gpus(2)}, {}, {APod(), APod().share(500)}),
            RunsOn("a", {1}));
}

TEST(KerfPolicy, OnceItHasSeenPodsLeaveItLetsTheEmptierNodeDrain) {
  const auto place_after = [](int departures) {
    TestCluster cluster({ANode("a").with_gpus(8), ANode("b").with_gpus(8)}, {"kerf"});
    for (int i = 0; i < departures; ++i) {
      cluster.submit(APod().gpus(1));
      cluster.step({event::PodRemoved{PodId(static_cast<std::size_t>(i))}});
    }
    cluster.step({event::PodBound{PodId(100), {"a", APod().gpus(1).request}},
                  event::PodBound{PodId(101), {"b", APod().gpus(1).request}},
                  event::PodBound{PodId(102), {"b", APod().gpus(1).request}}});
    return cluster.submit(APod().gpus(1));
  };
  EXPECT_EQ(place_after(0), RunsOn("a", {1}));
  EXPECT_EQ(place_after(20), RunsOn("b", {2}));
}

RC_GTEST_PROP(KerfPolicy, PricesStayInRangeHoweverLopsidedTheMixAndFullTheCluster, ()) {
  std::size_t next_pod = 0;
  const Ledger ledger = AnyLedger(next_pod);
  WorkloadMix mix;
  for (int left = Between(1, 5); left > 0; --left) {
    mix[APod().share(AnyOf<int>({1, 20, 30, 510, 1000})).request] += AnyOf<int>({1, 1'000'000});
  }
  const std::vector<NodeId> nodes = ledger.nodes_in_order();
  SupplyAndDemand supply_and_demand(Epoch::of(ledger, mix, nodes));
  if (OneIn(2)) supply_and_demand.gpus_by_room = {};
  const ByHundredths waste = leftover_waste(supply_and_demand);
  for (const double amount : waste) RC_ASSERT(amount >= -3000.001 && amount <= 1000);
  if (!supply_and_demand.demands.empty()) RC_ASSERT(waste.back() < 1000);
}

TEST(PortableMath, AgreesWithTheLibrary) {
  for (const double x : {-40.0, -1.0, 0.0, 3.0, 80.0}) {
    EXPECT_NEAR(portable_exp(x) / std::exp(x), 1, 1e-3);
    EXPECT_NEAR(portable_log(std::exp(x)), x, 1e-3);
  }
}

TEST(MixCodec, VersionOneIsReadWholeAndWrittenTheSame) {
  const std::string text = R"({"version":1,"requests":[
{"weight":512,"cpuMilli":4000,"memoryBytes":1073741824,"gpus":1,"gpuMilli":250,"gpuMemoryBytes":2147483648,"models":["T4"]},
{"weight":7,"gpus":3,"gpuMilli":1000,"pool":"3070"}]}
)";
  const WorkloadMix mix = {{APod().cores(4).gib(1).share(250).gpu_gib(2).of("T4").request, 512},
                           {APod().gpus(3).from("3070").request, 7}};
  EXPECT_TRUE(ValueOf(decode_mix(text)) == LearnedWorkload{mix});
  EXPECT_EQ(encode_mix({mix}), text);
  const LearnedWorkload all{mix, 9, MilliGpu(1), MilliGpu(2), MilliGpu(3)};
  EXPECT_TRUE(ValueOf(decode_mix(encode_mix(all))) == all);
  EXPECT_EQ(ErrorOf(decode_mix(R"({"version":1,"requests":[{"gpus":1}]})")),
            "requests[0].gpuMilli does not go with gpus.");
}

}  // namespace
}  // namespace kerf::test
