// Checks that pods make progress when one kind of GPU request needs GPUs that another kind holds.
// The agent takes such GPUs out of the allocatable of the first kind, which must delay a bind and
// never prevent it.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/fault_simulation/fault_seeds.h"
#include "support/fault_simulation/faulty_replicas.h"

namespace kerf::test {
namespace {

// Each of these pods takes so much of one GPU that no other pod fits beside it.
const std::array<PodSpec, 3> kWaysToAsk = {
    {{.gpus = 1, .milli = 600}, {.gpus = 1}, {.gpus = 1, .by_model = true}}};

int CountBound(const SimulatedStore& store, const std::string& prefix) {
  int count = 0;
  for (const auto& [name, pod] : store.pods()) {
    count += name.starts_with(prefix) && !pod.node.empty() && !pod.terminating ? 1 : 0;
  }
  return count;
}

TEST(LiveDriver, UnderFaultsEachWayToAskForAGpuPreemptsEachOther) {
  ForEachFaultSeed(60, [](std::uint64_t seed) {
    const std::size_t low = seed % 3;
    const std::size_t high = (low + 1 + (seed / 3 % 2)) % 3;
    FaultyNetwork network(seed);
    SimulatedStore& store = network.store();
    store.put_node("node");
    FaultyReplicas replicas(network, {});
    const auto end_the_evicted = [&] {
      for (const auto& [name, pod] : store.pods()) {
        if (pod.terminating && network.chance(200)) {
          store.remove_pod(std::string(name));
          return;
        }
      }
    };

    for (int i = 0; i < SimulatedNode::kGpus; ++i) {
      store.create_pod(fmt::format("low-{}", i), kWaysToAsk.at(low));
    }
    const auto is_full = [&store] {
      return CountBound(store, "low") == SimulatedNode::kGpus &&
             store.allocatable("node", "nvidia.com/gpu") *
                     store.allocatable("node", "nvidia.com/gpu-t4") ==
                 0;
    };
    for (int round = 0; round < 100 && !is_full(); ++round) replicas.run_for(Millis(5000), [] {});
    ASSERT_TRUE(is_full());

    PodSpec urgent = kWaysToAsk.at(high);
    urgent.priority = 10;
    store.create_pod("high-0", urgent);
    store.create_pod("high-1", urgent);
    replicas.run_for(Millis(40'000), end_the_evicted);
    network.heal();
    replicas.run_for(Millis(100'000), end_the_evicted);
    EXPECT_EQ(CountBound(store, "high"), 2);
    EXPECT_EQ(CountBound(store, "low"), 2) << "more were evicted than it takes";
    EXPECT_EQ(store.violation(), std::nullopt);
  });
}

}  // namespace
}  // namespace kerf::test
