#include <cstdint>
#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "support/fault_simulation/fault_seeds.h"
#include "support/fault_simulation/faulty_replicas.h"
#include "support/fault_simulation/plain_scan.h"

namespace kerf::test {
namespace {

void ChangeTheCluster(FaultyNetwork& network, bool with_claims = false) {
  SimulatedStore& store = network.store();
  const std::string node = "node-" + std::to_string(network.below(3));
  const std::string pod = "pod-" + std::to_string(network.below(16));
  if (network.chance(30)) store.put_node(node);
  if (network.chance(3)) store.remove_node(node);
  if (network.chance(30)) store.remove_pod(pod);
  if (network.chance(150)) {
    const bool is_share = network.chance(500);
    PodSpec spec{network.below(5), is_share ? 1 : network.below(4),
                 is_share ? 100 * (1 + network.below(9)) : 1000, network.chance(100)};
    spec.by_claim = with_claims && spec.gpus > 0 && network.chance(700);
    spec.by_model = network.chance(300);
    store.create_pod(pod, spec);
  }
  if (with_claims && network.chance(200)) store.collect_claims();
  if (network.chance(2)) network.cut_off_for(Millis(network.below(20'000)));
}

TEST(LiveDriver, UnderFaultsNeverOverCommitsAndEndsWithEveryPlaceablePodBound) {
  std::uint64_t binds = 0;
  const std::uint64_t seeds = ForEachFaultSeed(300, [&binds](std::uint64_t seed) {
    FaultyNetwork network(seed);
    network.store().put_node("node-0");
    // These pods never end, so room that is kept for one would stay idle.
    FaultyReplicas replicas(network, {.keep_room_after = std::nullopt});
    replicas.run_for(Millis(100'000), [&network] { ChangeTheCluster(network); });
    network.heal();
    // This is less than the time after which every unschedulable pod is requeued in any case.
    replicas.run_for(Millis(120'000), [] {});
    EXPECT_EQ(network.store().violation(), std::nullopt);
    EXPECT_EQ(PodThatMustStart(network.store().cluster()), std::nullopt);
    binds += static_cast<std::uint64_t>(network.store().binds());
  });
  EXPECT_GT(binds, 10 * seeds) << "the faults leave too little to check";
}

TEST(LiveDriver, UnderFaultsAClaimAndAnotherPodNeverRunOnTheSameRoom) {
  std::uint64_t binds = 0;
  const std::uint64_t seeds = ForEachFaultSeed(100, [&binds](std::uint64_t seed) {
    FaultyNetwork network(seed);
    SimulatedStore& store = network.store();
    store.put_node("node-0");
    FaultyReplicas replicas(network, {.keep_room_after = std::nullopt});
    replicas.run_for(Millis(100'000), [&network] { ChangeTheCluster(network, true); });
    network.heal();
    replicas.run_for(Millis(120'000), [&store] { store.collect_claims(); });
    EXPECT_EQ(store.violation(), std::nullopt);
    EXPECT_EQ(PodThatMustStart(store.cluster()), std::nullopt);
    binds += static_cast<std::uint64_t>(store.binds());
  });
  EXPECT_GT(binds, 10 * seeds) << "the faults leave too little to check";
}

}  // namespace
}  // namespace kerf::test
