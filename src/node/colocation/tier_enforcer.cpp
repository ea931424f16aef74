#include "node/colocation/tier_enforcer.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "base/clock.h"

namespace kerf {
namespace {

// The least CPU that a batch container gets, so that it can still exit or release a lock.
constexpr MilliCpu kLeastShareOfCpu{10};
// A victim that is not terminating after this long is taken to be protected by a disruption budget,
// so further victims are chosen.
constexpr Millis kPatienceForAVictim{10'000};

}  // namespace

// Sets a container's cgroup limits. Its CPU limit is the lowest of `share` and its own limits.
void TierEnforcer::limit(const Tenant& tenant, std::optional<MilliCpu> share) {
  const MeteredContainer& container = *tenant.container;
  MilliCpu cpu = share.value_or(MilliCpu());
  for (const MilliCpu own : {container.tier_limit.cpu, container.cpu_limit}) {
    if (own > MilliCpu() && (cpu == MilliCpu() || own < cpu)) cpu = own;
  }
  Bytes memory = container.tier_limit.memory;
  if (container.memory_limit > Bytes()) memory = std::min(memory, container.memory_limit);
  const bool holds = cgroups_->limit_cpu(tenant.cgroup, cpu) &&
                     (memory == Bytes() || cgroups_->limit_memory(tenant.cgroup, memory));
  // Do not warn if the container has just exited.
  if (!holds && cgroups_->read_cpu(tenant.cgroup)) {
    problem_.check(Result<>(failed("{}", tenant.cgroup)), "cannot set the limits of a cgroup");
  }
}

// Divides the CPU that other pods leave unused among the batch containers.
void TierEnforcer::throttle(std::span<const Tenant> batch, const Counters& node, Load allocatable) {
  std::map<std::string, Counters> now{{"", node}};
  const auto sample_of = [&](const std::string& cgroup) {
    return now.contains(cgroup) && last_.contains(cgroup)
               ? Sample::between(last_[cgroup], now[cgroup])
               : std::nullopt;
  };
  Load others = sample_of("").value_or(Sample()).load();
  std::vector<MilliCpu> wants;
  for (const Tenant& tenant : batch) {
    if (const auto counters = cgroups_->read_cpu(tenant.cgroup)) now[tenant.cgroup] = *counters;
    const std::optional<Sample> sample = sample_of(tenant.cgroup);
    others = others.less(sample.value_or(Sample()).load());
    const MilliCpu most = tenant.container->tier_limit.cpu > MilliCpu()
                              ? tenant.container->tier_limit.cpu
                              : allocatable.cpu;
    const bool is_content = sample && (*sample)[Sample::kThrottled].value_or(0) == 0;
    wants.push_back(is_content ? std::min(most, (sample->load().cpu * 2) + MilliCpu(100)) : most);
  }
  MilliCpu spare = batch_cpu_budget(allocatable, others.cpu, options_->tier_rules);
  const std::vector<MilliCpu> shares = divide_fairly(spare, wants);
  for (const MilliCpu share : shares) spare -= share;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    limit(batch[i],
          std::max(shares[i] + MilliCpu(spare.count() / std::ssize(batch)), kLeastShareOfCpu));
  }
  last_ = std::move(now);
}

std::vector<std::string> TierEnforcer::choose_victims(std::span<const Tenant> tenants,
                                                      const NodeCounters& node) {
  const TierRules& rules = options_->tier_rules;
  if (to_evict_for_memory(std::array{Evictable()}, node.counters.memory, node.total_memory, rules)
          .empty()) {
    named_since_.clear();
    return {};
  }
  std::map<std::string, Evictable> by_uid;
  Bytes used = node.counters.memory;
  for (const auto& [pod, container, cgroup] : tenants) {
    const Bytes memory = cgroups_->read(cgroup).value_or(Counters()).memory;
    if (pod->is_terminating) used -= memory;
    if (!pod->is_terminating) {
      by_uid.try_emplace(pod->uid, Evictable{pod->tier, pod->priority}).first->second.memory +=
          memory;
    }
  }
  std::erase_if(named_since_,
                [&by_uid](const auto& entry) { return !by_uid.contains(entry.first); });
  std::vector<std::string> victims;
  std::vector<std::string> uids;
  std::vector<Evictable> candidates;
  for (const auto& [uid, pod] : by_uid) {
    if (const auto named = named_since_.find(uid);
        named != named_since_.end() && steady_now() > named->second + kPatienceForAVictim) {
      victims.push_back(uid);
    } else {
      uids.push_back(uid);
      candidates.push_back(pod);
    }
  }
  for (const std::size_t one : to_evict_for_memory(candidates, used, node.total_memory, rules)) {
    named_since_.try_emplace(uids[one], steady_now());
    victims.push_back(uids[one]);
  }
  return victims;
}

std::vector<std::string> TierEnforcer::guard(const MeteredPods& pods, Load allocatable) {
  std::vector<Tenant> tenants;
  for (const auto& pod : pods) {
    if (pod->tier == Tier::kProduction) continue;
    for (const MeteredContainer& container : pod->containers) {
      if (auto cgroup = meter_->cgroup_of(*pod, container)) {
        tenants.push_back({pod.get(), &container, std::move(*cgroup)});
      }
    }
  }
  const auto node = read_node(options_->proc_root);
  if (!node) return {};
  const auto mid = std::ranges::stable_partition(
      tenants, [](const Tenant& one) { return one.pod->tier == Tier::kBatch; });
  for (const Tenant& tenant : mid) limit(tenant, std::nullopt);
  throttle({tenants.begin(), mid.begin()}, node->counters, allocatable);
  return choose_victims(tenants, *node);
}

}  // namespace kerf
