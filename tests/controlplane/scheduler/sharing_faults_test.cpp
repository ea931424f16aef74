#include <algorithm>
#include <array>
#include <cstdint>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/environment.h"
#include "support/fault_simulation/fault_seeds.h"
#include "support/fault_simulation/faulty_replicas.h"
#include "support/fault_simulation/plain_scan.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;

constexpr int kGuarantee = 4;
constexpr int kLimit = 7;
constexpr std::array<const char*, 3> kNodes = {"node-0", "node-1", "node-2"};
constexpr std::array<const char*, 2> kGuaranteed = {"a", "b"};

// Teams on three nodes of four GPUs, with controllers that create evicted pods again.
class Teams {
 public:
  explicit Teams(FaultyNetwork& network) : network_(&network), store_(&network.store()) {
    for (const char* node : kNodes) store_->put_node(node);
    for (const char* queue : kGuaranteed) store_->put_queue(queue, kGuarantee, kLimit);
    store_->put_queue("c", 0, 3);
  }

  void change() {
    FaultyNetwork& network = *network_;
    const std::string node = kNodes.at(static_cast<std::size_t>(network.below(3)));
    if (network.chance(30)) store_->put_node(node);
    if (network.chance(2)) store_->remove_node(node);
    if (network.chance(10)) {
      budget_is_open_ = network.chance(500);
      store_->set_budget(budget_is_open_ ? SimulatedStore::kAnyNumber : 0);
    }
    if (network.chance(1)) network.cut_off_for(Millis(network.below(20'000)));
    if (network.chance(20)) remove("pod-" + std::to_string(network.below(12)));
    if (network.chance(10)) remove("gang-" + std::to_string(network.below(3)));
    if (network.chance(70)) {
      store_->create_pod(fmt::format("pod-{}.", network.below(12)), any_spec());
    }
    if (network.chance(8)) {
      PodSpec spec = any_spec();
      spec.is_reservation = true;
      spec.guarded = false;
      store_->create_pod(fmt::format("reservation-{}.", network.below(2)), spec);
    }
    if (network.chance(25)) create_gang();
    replace_the_evicted();
  }

  void replace_the_evicted() {
    for (const auto& [name, pod] : store_->pods()) {
      if (!pod.terminating || !network_->chance(100)) continue;
      store_->create_pod(std::string(name), pod.spec);
      return;
    }
  }

  // A queue serves its jobs in its own order, so a large one may rightly hold back the small.
  void leave_only_small_pods_waiting() {
    std::set<std::string> large;
    for (const auto& [name, pod] : store_->pods()) {
      if (pod.node.empty() && !is_small(pod)) large.insert(name.substr(0, name.find('.')));
    }
    for (const std::string& name : large) remove(name);
    for (const char* queue : kGuaranteed) {
      for (int i = 0; i < 3; ++i) {
        store_->create_pod(fmt::format("late-{}-{}.", queue, i), {.gpus = 1, .queue = queue});
      }
    }
  }

  void expect_no_gang_half_started() const {
    std::map<std::string, int> running;
    for (const auto& [name, pod] : store_->pods()) {
      if (!pod.spec.gang.empty() && !pod.node.empty() && !pod.terminating) ++running[pod.spec.gang];
      // Nothing may override a budget, not even to roll a gang back.
      if (pod.spec.guarded && !budget_is_open_) running.erase(pod.spec.gang);
    }
    for (const auto& [gang, count] : running) {
      EXPECT_TRUE(store_->started_gangs().contains(gang)) << gang << " is left with " << count;
    }
  }

  // Returns how many guarantees are unmet because of the budget.
  int expect_guarantees_met() const {
    int blocked = 0;
    for (const char* queue : kGuaranteed) {
      const int use = store_->use_of(queue, true);
      EXPECT_LE(use, 1000 * kLimit);
      const auto is_owed = [&](const auto& entry) {
        const StoredPod& pod = entry.second;
        return pod.node.empty() && pod.spec.queue == queue && is_small(pod) &&
               use + pod.spec.milli <= 1000 * kGuarantee;
      };
      if (std::ranges::none_of(store_->pods(), is_owed)) continue;
      EXPECT_FALSE(could_free_a_gpu(queue, !budget_is_open_)) << queue << " is left with " << use;
      if (!could_free_a_gpu(queue, false)) continue;
      ++blocked;
      EXPECT_THAT(store_->status_of_queue(queue), HasSubstr("default/budget"));
    }
    return blocked;
  }

 private:
  static bool is_small(const StoredPod& pod) {
    return pod.spec.gang.empty() && pod.spec.gpus == 1 && !pod.spec.is_reservation;
  }

  PodSpec any_spec() const {
    FaultyNetwork& network = *network_;
    const bool is_share = network.chance(300);
    return {
        .gpus = is_share || network.chance(600) ? 1 : 1 + network.below(3),
        .milli = is_share ? 100 * (1 + network.below(9)) : 1000,
        .queue = std::array{"a", "b", "c", "", ""}.at(static_cast<std::size_t>(network.below(5))),
        .priority = network.chance(300) ? network.below(3) : 0,
        .guarded = network.chance(350),
        .by_model = network.chance(300)};
  }

  void create_gang() {
    const std::string name = "gang-" + std::to_string(network_->below(3));
    remove(name);
    PodSpec spec = any_spec();
    spec.gang = fmt::format("{}-{}", name, ++gangs_);
    spec.gang_size = 2 + network_->below(4);
    const int members = spec.gang_size + network_->below(2);
    for (int i = 0; i < members; ++i) store_->create_pod(fmt::format("{}.{}", name, i), spec);
  }

  void remove(const std::string& job) {
    for (const auto& [name, pod] : std::map(store_->pods())) {
      if (name.starts_with(job + '.')) store_->remove_pod(name);
    }
  }

  // A gang that straddles its queue's guarantee may have reclaimed its room, and then keeps it.
  bool is_above_guarantee(const StoredPod& pod) const {
    const int borrowed = store_->use_of(pod.spec.queue, true) - (1000 * kGuarantee);
    if (pod.spec.gang.empty()) return borrowed > 0;
    const auto is_a_member = [&](const StoredPod& one) { return one.spec.gang == pod.spec.gang; };
    return borrowed >= UseOfQueue(PodsHoldingRoom(store_->cluster(), is_a_member), pod.spec.queue);
  }

  // Whether some GPU is idle, or holds only what is surely borrowed.
  bool could_free_a_gpu(const std::string& claimant, bool honouring_budget) const {
    std::map<std::pair<std::string, int>, std::vector<const StoredPod*>> pods_by_gpu;
    for (const auto& [name, pod] : store_->pods()) {
      for (const int gpu : pod.holds_room() ? pod.gpus : std::vector<int>()) {
        pods_by_gpu[{pod.node, gpu}].push_back(&pod);
      }
    }
    return pods_by_gpu.size() < 12 ||
           std::ranges::any_of(
               pods_by_gpu,
               [&](const auto& gpu) {
                 return std::ranges::all_of(gpu.second, [&](const StoredPod* pod) {
                   const std::string& queue = pod->spec.queue;
                   const bool is_over = gpu.second.size() == 1 && is_above_guarantee(*pod);
                   return queue != claimant && !(honouring_budget && pod->spec.guarded) &&
                          (queue.empty() || queue == "c" || is_over);
                 });
               });
  }

  FaultyNetwork* network_;
  SimulatedStore* store_;
  int gangs_ = 0;
  bool budget_is_open_ = true;
};

TEST(LiveDriver, UnderFaultsLeavesNoGangHalfStartedNoLimitPassedAndNoGuaranteeUnmet) {
  std::uint64_t evictions = 0;
  std::uint64_t gangs = 0;
  int blocked = 0;
  const std::uint64_t seeds = ForEachFaultSeed(150, [&](std::uint64_t seed) {
    FaultyNetwork network(seed);
    SimulatedStore& store = network.store();
    Teams teams(network);
    FaultyReplicas replicas(network, {.keep_room_after = Millis(10'000)});
    replicas.run_for(Millis(100'000), [&teams] { teams.change(); });
    network.heal();
    for (const char* node : kNodes) store.put_node(node);
    const auto settle = [&teams] { teams.replace_the_evicted(); };
    replicas.run_for(Millis(170'000), settle);
    teams.expect_no_gang_half_started();
    gangs += store.started_gangs().size();

    teams.leave_only_small_pods_waiting();
    replicas.run_for(Millis(80'000), settle);
    const int evicted = store.evictions();
    replicas.run_for(Millis(30'000), settle);
    EXPECT_EQ(store.evictions(), evicted) << "evictions go on";
    blocked += teams.expect_guarantees_met();
    for (const char* node : kNodes) EXPECT_FALSE(store.is_over_committed(node, true));
    EXPECT_EQ(store.violation(), std::nullopt);
    evictions += static_cast<std::uint64_t>(evicted);
    if (!testing::Test::HasFailure() ||
        environment("KERF_FAULT_SEEDS") != fmt::format("{},1", seed)) {
      return;
    }
    for (const auto& change : store.history()) std::cout << change.line << '\n';
  });
  if (seeds < 100) return;
  EXPECT_GT(evictions, 2 * seeds) << "the faults leave too little to check";
  EXPECT_GT(gangs, seeds / 2);
  EXPECT_GT(blocked, 0);
}

}  // namespace
}  // namespace kerf::test
