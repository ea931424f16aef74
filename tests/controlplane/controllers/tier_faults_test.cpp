#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "base/log.h"
#include "support/fault_simulation/fault_seeds.h"
#include "support/fault_simulation/faulty_replicas.h"

namespace kerf::test {
namespace {

constexpr std::array<const char*, 2> kTierNodes = {"node-0", "node-1"};

int BatchCpuOn(const SimulatedStore& store, const std::string& node) {
  int total = 0;
  for (const auto& [name, pod] : store.pods()) total += pod.node == node ? pod.spec.batch_cpu : 0;
  return total;
}

// One node with no faults, whose agent has measured 1000m to be free for batch pods.
class BatchCapacity : public testing::Test {
 protected:
  BatchCapacity() {
    log::set_format(log::Format::kNothing);
    network_.heal();
    replicas_.manage_tiers();
    store_->put_node("a");
    store_->put_usage("a", 1000);
  }
  void TearDown() override { log::set_format(log::Format::kText); }

  void settle() {
    replicas_.run_for(Millis(15'000), [] {});
  }
  bool is_bound(const std::string& pod) const { return !store_->pods().at(pod).node.empty(); }

  FaultyNetwork network_{1};
  SimulatedStore* store_ = &network_.store();
  FaultyReplicas replicas_{network_, {.keep_room_after = std::nullopt}};
};

TEST_F(BatchCapacity, FallsNoLowerThanWhatIsBoundAndTheRestWhenThatEnds) {
  store_->create_pod("first", {.batch_cpu = 300});
  settle();
  store_->put_usage("a", 229);
  settle();
  EXPECT_EQ(store_->allocatable("a", kBatchCpu), 300);
  store_->remove_pod("first");
  settle();
  EXPECT_EQ(store_->allocatable("a", kBatchCpu), 229);
  EXPECT_EQ(store_->violation(), std::nullopt);
}

TEST_F(BatchCapacity, ThatIsOnlyHeldUpByAPodIsNotPassedOnToTheNext) {
  store_->create_pod("first", {.batch_cpu = 800});
  store_->create_pod("second", {.batch_cpu = 800});
  settle();
  ASSERT_TRUE(is_bound("first"));
  store_->put_usage("a", 100);
  settle();
  store_->remove_pod("first");
  settle();
  EXPECT_FALSE(is_bound("second"));
  store_->put_usage("a", 800);
  settle();
  EXPECT_TRUE(is_bound("second"));
}

TEST_F(BatchCapacity, ThatIsOverdrawnKeepsNoOtherPodOffTheNode) {
  store_->create_pod("batch", {.batch_cpu = 800});
  settle();
  store_->put_usage("a", 0);
  settle();
  store_->create_pod("production", {.cores = 1, .gpus = 1});
  settle();
  EXPECT_TRUE(is_bound("production"));
  EXPECT_EQ(store_->evictions(), 0);
}

TEST(LiveDriver, UnderFaultsNoKubeletRefusesABatchPodHoweverTheCapacityMoves) {
  std::uint64_t binds = 0;
  const std::uint64_t seeds = ForEachFaultSeed(100, [&binds](std::uint64_t seed) {
    FaultyNetwork network(seed);
    SimulatedStore& store = network.store();
    for (const char* node : kTierNodes) store.put_node(node);
    FaultyReplicas replicas(network, {.keep_room_after = std::nullopt});
    replicas.manage_tiers();
    replicas.run_for(Millis(100'000), [&] {
      const char* node = kTierNodes.at(static_cast<std::size_t>(network.below(2)));
      const std::string pod = "pod-" + std::to_string(network.below(8));
      if (network.chance(60)) store.put_usage(node, 100 * network.below(20));
      if (network.chance(10)) store.put_node(node);
      if (network.chance(200)) store.create_pod(pod, {.batch_cpu = 100 * (1 + network.below(6))});
    });
    network.heal();
    for (const char* node : kTierNodes) store.put_usage(node, 700);
    replicas.run_for(Millis(90'000), [] {});

    EXPECT_EQ(store.violation(), std::nullopt);
    for (const char* node : kTierNodes) {
      const int bound = BatchCpuOn(store, node);
      EXPECT_EQ(store.allocatable(node, kBatchCpu), std::max(bound, 700));
      for (const auto& [name, pod] : store.pods()) {
        EXPECT_TRUE(!pod.node.empty() || bound + pod.spec.batch_cpu > 700) << name << " would fit";
      }
    }
    binds += static_cast<std::uint64_t>(store.binds());
  });
  EXPECT_GT(binds, 10 * seeds) << "the faults leave too little to check";
}

}  // namespace
}  // namespace kerf::test
