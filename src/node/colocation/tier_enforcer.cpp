#include "node/colocation/tier_enforcer.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "base/clock.h"

namespace kerf {
namespace {

// The least CPU that a batch container gets, so that it can still exit or release a lock.
constexpr MilliCpu kMinBatchCpu{10};
// A victim that is not terminating after this long is taken to be protected by a disruption budget,
// so further victims are chosen.
constexpr Millis kEvictionTimeout{10'000};

}  // namespace

// Sets a container's cgroup limits. Its CPU limit is the lowest of `share` and its own limits.
void TierEnforcer::limit(const TierContainer& target, std::optional<MilliCpu> share) {
  const MeteredContainer& container = *target.container;
  MilliCpu cpu = share.value_or(MilliCpu());
  for (const MilliCpu own : {container.tier_limit.cpu, container.cpu_limit}) {
    if (own > MilliCpu() && (cpu == MilliCpu() || own < cpu)) cpu = own;
  }
  Bytes memory = container.tier_limit.memory;
  if (container.memory_limit > Bytes()) memory = std::min(memory, container.memory_limit);
  const bool is_applied = cgroups_->limit_cpu(target.cgroup, cpu) &&
                          (memory == Bytes() || cgroups_->limit_memory(target.cgroup, memory));
  // Do not warn if the container has just exited.
  if (!is_applied && cgroups_->read_cpu(target.cgroup)) {
    problem_.check(Result<>(failed("{}", target.cgroup)), "cannot set the limits of a cgroup");
  }
}

// Divides the CPU that other pods leave unused among the batch containers.
void TierEnforcer::throttle(std::span<const TierContainer> batch, const Counters& node,
                            Load allocatable) {
  std::map<std::string, Counters> now{{"", node}};
  const auto sample_of = [&](const std::string& cgroup) {
    return now.contains(cgroup) && last_.contains(cgroup)
               ? Sample::between(last_[cgroup], now[cgroup])
               : std::nullopt;
  };
  Load others = sample_of("").value_or(Sample()).load();
  std::vector<MilliCpu> demands;
  for (const TierContainer& target : batch) {
    if (const auto counters = cgroups_->read_cpu(target.cgroup)) now[target.cgroup] = *counters;
    const std::optional<Sample> sample = sample_of(target.cgroup);
    others = others.less(sample.value_or(Sample()).load());
    const MilliCpu most = target.container->tier_limit.cpu > MilliCpu()
                              ? target.container->tier_limit.cpu
                              : allocatable.cpu;
    const bool is_unthrottled = sample && (*sample)[Sample::kThrottled].value_or(0) == 0;
    demands.push_back(is_unthrottled ? std::min(most, (sample->load().cpu * 2) + MilliCpu(100))
                                     : most);
  }
  MilliCpu spare = batch_cpu_budget(allocatable, others.cpu, options_->tier_rules);
  const std::vector<MilliCpu> shares = divide_fairly(spare, demands);
  for (const MilliCpu share : shares) spare -= share;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    limit(batch[i],
          std::max(shares[i] + MilliCpu(spare.count() / std::ssize(batch)), kMinBatchCpu));
  }
  last_ = std::move(now);
}

std::vector<std::string> TierEnforcer::choose_victims(std::span<const TierContainer> containers,
                                                      const NodeCounters& node) {
  const TierRules& rules = options_->tier_rules;
  if (to_evict_for_memory(std::array{Evictable()}, node.counters.memory, node.total_memory, rules)
          .empty()) {
    victim_since_.clear();
    return {};
  }
  std::map<std::string, Evictable> by_uid;
  Bytes used = node.counters.memory;
  for (const auto& [pod, container, cgroup] : containers) {
    const Bytes memory = cgroups_->read(cgroup).value_or(Counters()).memory;
    if (pod->is_terminating) {
      used -= memory;
    } else {
      by_uid.try_emplace(pod->uid, Evictable{pod->tier, pod->priority}).first->second.memory +=
          memory;
    }
  }
  std::erase_if(victim_since_,
                [&by_uid](const auto& entry) { return !by_uid.contains(entry.first); });
  std::vector<std::string> victims;
  std::vector<std::string> uids;
  std::vector<Evictable> candidates;
  for (const auto& [uid, pod] : by_uid) {
    if (const auto chosen = victim_since_.find(uid);
        chosen != victim_since_.end() && steady_now() > chosen->second + kEvictionTimeout) {
      victims.push_back(uid);
    } else {
      uids.push_back(uid);
      candidates.push_back(pod);
    }
  }
  for (const std::size_t one : to_evict_for_memory(candidates, used, node.total_memory, rules)) {
    victim_since_.try_emplace(uids[one], steady_now());
    victims.push_back(uids[one]);
  }
  return victims;
}

std::vector<std::string> TierEnforcer::enforce(const MeteredPods& pods, Load allocatable) {
  std::vector<TierContainer> containers;
  for (const auto& pod : pods) {
    if (pod->tier == Tier::kProduction) continue;
    for (const MeteredContainer& container : pod->containers) {
      if (auto cgroup = meter_->cgroup_of(*pod, container)) {
        containers.push_back({pod.get(), &container, std::move(*cgroup)});
      }
    }
  }
  const auto node = read_node(options_->proc_root);
  if (!node) return {};
  const auto mid = std::ranges::stable_partition(
      containers, [](const TierContainer& one) { return one.pod->tier == Tier::kBatch; });
  for (const TierContainer& target : mid) limit(target, std::nullopt);
  throttle({containers.begin(), mid.begin()}, node->counters, allocatable);
  return choose_victims(containers, *node);
}

}  // namespace kerf
