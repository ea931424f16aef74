#include "model/tier_rules.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace kerf {
namespace {

// The gap between the level up to which resources are offered and the level at which they are taken
// back. It prevents oscillation.
constexpr int kCpuMarginPercent = 5;
constexpr int kMemoryMarginPercent = 2;

std::vector<std::size_t> positions_up_to(std::size_t count) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

}  // namespace

Load batch_capacity(Load allocatable, Load others, const TierRules& rules) {
  return allocatable.percent(rules.batch_cpu_percent, rules.batch_memory_percent).less(others);
}

Load mid_capacity_of(Load request, Load peak) { return request.less(peak.percent(110, 110)); }

MilliCpu batch_cpu_budget(Load allocatable, MilliCpu others, const TierRules& rules) {
  return allocatable.percent(std::min(rules.batch_cpu_percent + kCpuMarginPercent, 100), 0)
      .less({others})
      .cpu;
}

std::vector<MilliCpu> divide_fairly(MilliCpu budget, std::span<const MilliCpu> wants) {
  std::vector<std::size_t> modest_first = positions_up_to(wants.size());
  std::ranges::stable_sort(modest_first, {}, [wants](std::size_t one) { return wants[one]; });
  std::vector<MilliCpu> shares(wants.size());
  auto left = std::ssize(wants);
  for (const std::size_t one : modest_first) {
    shares[one] = std::min(wants[one], MilliCpu(budget.count() / left--));
    budget -= shares[one];
  }
  return shares;
}

std::vector<std::size_t> to_evict_for_memory(std::span<const Evictable> pods, Bytes used,
                                             Bytes total, const TierRules& rules) {
  const auto percent = [total](int part) { return Load{{}, total}.percent(0, part).memory; };
  if (used <= percent(rules.evict_memory_percent)) return {};
  std::vector<std::size_t> order = positions_up_to(pods.size());
  std::ranges::stable_sort(order, {}, [pods](std::size_t one) {
    return std::tuple(pods[one].tier != Tier::kBatch, pods[one].priority,
                      Bytes() - pods[one].memory);
  });
  std::size_t count = 0;
  for (; count < order.size() && used > percent(rules.evict_memory_percent - kMemoryMarginPercent);
       ++count) {
    used -= pods[order[count]].memory;
  }
  order.resize(count);
  return order;
}

}  // namespace kerf
