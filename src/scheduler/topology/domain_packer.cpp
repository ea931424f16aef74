#include "scheduler/topology/domain_packer.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

#include "base/rounding.h"
#include "scheduler/scoring/preferences.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxLargeSizes = 8;
// A node that is busy for longer, or for an unknown time, counts as busy for this long.
constexpr Millis kHorizon = Millis(3'600'000) * 24 * 7;

}  // namespace

void GangSizes::count(const Size& size, int sign) {
  const auto& [level, gpus] = size;
  if (gpus == MilliGpu()) return;
  std::map<MilliGpu, int>& sizes = by_level_[level];
  sizes[gpus] += sign;
  if (sizes[gpus] == 0) sizes.erase(gpus);
  if (sizes.empty()) by_level_.erase(level);
}

const TopologyLevel* DomainPacker::packed_level(const std::string& name) const {
  const Topology& topology = placer_->cluster().topology();
  const TopologyLevel* level = name.empty() ? topology.racks() : &topology.level(name);
  return level != nullptr && level->domains().size() > 1 && !level->is_per_node() ? level : nullptr;
}

const TopologyLevel* DomainPacker::racks() const {
  const std::optional<Goal> found = goal();
  const Topology& topology = placer_->cluster().topology();
  const TopologyLevel* level = found ? &found->timeline->level() : topology.racks();
  return level != &topology.level(std::string(kZoneLabel)) ? level : nullptr;
}

std::optional<DomainPacker::Goal> DomainPacker::goal() const {
  const TopologyLevel* level = nullptr;
  const std::map<MilliGpu, int>* sizes = nullptr;
  int most_gangs = -1;
  for (const auto& [name, own_sizes] : gang_sizes_->by_level()) {
    int gangs = 0;
    for (const int count : std::views::values(own_sizes)) gangs += name.empty() ? 0 : count;
    const TopologyLevel* own = gangs > most_gangs ? packed_level(name) : nullptr;
    if (own == nullptr) continue;
    level = own;
    sizes = &own_sizes;
    most_gangs = gangs;
  }
  if (level == nullptr) return std::nullopt;
  Goal goal{&placer_->cluster().timeline(*level)};
  std::vector<MilliGpu>& large = goal.large_sizes;
  for (const MilliGpu size : std::views::reverse(std::views::keys(*sizes))) {
    if (large.size() == kMaxLargeSizes || (!large.empty() && size * 2 <= large.front())) break;
    if (size <= goal.timeline->gpus_of_largest_domain()) large.push_back(size);
  }
  return large.empty() ? std::nullopt : std::optional(std::move(goal));
}

double DomainPacker::delay_in(const Goal& goal, DomainId domain, MilliGpu gpus,
                              std::optional<Millis> run_time) const {
  const std::span<const Millis> times = goal.timeline->idle_times(domain);
  const MilliGpu each = goal.timeline->gpus_per_node(domain);
  if (each == MilliGpu()) return 0;
  const auto nodes_for = [each](MilliGpu amount) {
    return static_cast<std::size_t>(divide_rounding_up(amount.count(), each.count()));
  };
  // The square root makes an hour's delay count for more in a domain that is about to be free.
  const auto cost_of = [this](Millis time) {
    return std::sqrt(
        static_cast<double>((std::clamp(time, *now_, *now_ + kHorizon) - *now_).count()));
  };
  const Millis end = run_time ? *now_ + *run_time : Timeline::kUnknown;
  double delay = 0;
  for (const MilliGpu size : goal.large_sizes) {
    // The gang can start when its last node is idle. The job takes some idle nodes until `end`, so
    // the gang has to wait for that, or for as many other nodes.
    const std::size_t last = nodes_for(size) - 1;
    if (last >= times.size()) continue;
    const std::size_t instead = last + nodes_for(gpus);
    const Millis later = instead < times.size() ? std::min(times[instead], end) : end;
    delay += std::max(cost_of(later) - cost_of(times[last]), 0.0);
  }
  return delay;
}

Decision DomainPacker::improve(const Pod& pod, Decision decision) const {
  const Ledger& ledger = placer_->cluster().ledger();
  const NodeState& chosen = ledger.state(decision.node);
  if (gang_sizes_->by_level().empty() || decision.gpus.empty() ||
      chosen.free_gpu != ledger.empty_state(decision.node).free_gpu ||
      !pod.nominated_node.empty() || Preferences::are_stated_by(pod) ||
      !pod.constraints->resource_claims.empty()) {
    return decision;
  }
  const std::optional<Goal> found = goal();
  if (!found) return decision;
  const Timeline& timeline = *found->timeline;
  if (!timeline.level().domain_of(ledger.nodes().rank_of(decision.node))) return decision;

  std::vector<std::pair<double, NodeId>> candidates;
  const Timeline::FewestIdleFirst& domains = timeline.fewest_idle_first();
  auto next = domains.lower_bound({1, DomainId(0)});
  for (std::size_t i = 0; i < kDomainsCompared && next != domains.end(); ++i, ++next) {
    const std::vector<Rank>& ranks = timeline.level()[next->second].ranks();
    const auto alike = std::ranges::find_if(ranks, [&](Rank rank) {
      const NodeId node = ledger.nodes().in_order()[rank];
      return ledger.state(node) == chosen &&
             ledger.node(node).soft_taints == ledger.node(decision.node).soft_taints;
    });
    ledger.work().add(1 + (static_cast<std::size_t>(alike - ranks.begin()) / 8));
    if (alike == ranks.end()) continue;
    candidates.emplace_back(delay_in(*found, next->second, pod.request.total_gpu(),
                                     pod.constraints->scheduling->run_time),
                            ledger.nodes().in_order()[*alike]);
  }
  std::ranges::stable_sort(candidates, {}, &std::pair<double, NodeId>::first);
  for (const auto& [delay, node] : candidates) {
    if (auto moved = placer_->place_on(pod, node, gpus_of(decision.gpus))) return std::move(*moved);
  }
  return decision;
}

}  // namespace kerf
