#include "scheduler/index/timeline.h"

#include <algorithm>

namespace kerf {

std::optional<Millis> declared_end_of(const Booking& booking) {
  const SchedulingPolicy& scheduling = *booking.constraints->scheduling;
  if (scheduling.run_time) return booking.since + *scheduling.run_time;
  return scheduling.reservation ? scheduling.reservation->expires : std::nullopt;
}

Timeline::Timeline(const Ledger& ledger, const TopologyLevel& level)
    : ledger_(&ledger),
      level_(&level),
      seen_(ledger.changes().version()),
      by_rank_(ledger.nodes().in_order().size()) {
  const std::span<const NodeId> nodes = ledger.nodes().in_order();
  ledger.work().add(nodes.size());
  for (const Domain& domain : level.domains()) {
    DomainTimes times;
    MilliGpu total;
    for (const Rank rank : domain.ranks()) {
      const MilliGpu own = ledger.empty_state(nodes[rank]).free_gpu;
      times.gpus_per_node = std::max(times.gpus_per_node, own);
      total += own;
    }
    gpus_of_largest_domain_ = std::max(gpus_of_largest_domain_, total);
    for (const Rank rank : domain.ranks()) {
      if (ledger.node(nodes[rank]).gpus.empty()) continue;
      by_rank_[rank] = idle_time_of(nodes[rank], times);
      times.idle_times.push_back(by_rank_[rank]);
    }
    std::ranges::sort(times.idle_times);
    fewest_idle_first_.emplace(times.idle_nodes(), DomainId(domains_.size()));
    domains_.push_back(std::move(times));
  }
}

std::size_t Timeline::DomainTimes::idle_nodes() const {
  return static_cast<std::size_t>(std::ranges::upper_bound(idle_times, kIdle) - idle_times.begin());
}

Millis Timeline::idle_time_of(NodeId node, const DomainTimes& domain) const {
  if (ledger_->empty_state(node).free_gpu < domain.gpus_per_node) return kUnknown;
  Millis last = kIdle;
  for (const Booking& booking : ledger_->bookings(node)) {
    // A backfill reservation waits for the node to become idle, and does not delay that.
    if (booking.gpus.empty() || booking.state == BookingState::kBackfillReserved) continue;
    if (booking.state == BookingState::kNominated) return kUnknown;
    last = std::max(last, booking.state == BookingState::kTerminating
                              ? booking.since
                              : declared_end_of(booking).value_or(kUnknown));
  }
  return last;
}

void Timeline::catch_up() {
  ledger_->changes().catch_up(seen_, [this](NodeId node) {
    ledger_->work().add(1);
    const Rank rank = ledger_->nodes().rank_of(node);
    const std::optional<DomainId> id = level_->domain_of(rank);
    if (!id || ledger_->node(node).gpus.empty()) return;
    DomainTimes& domain = domains_[id->index()];
    const Millis now = idle_time_of(node, domain);
    const Millis before = std::exchange(by_rank_[rank], now);
    if (before == now) return;
    fewest_idle_first_.erase({domain.idle_nodes(), *id});
    std::vector<Millis>& times = domain.idle_times;
    times.erase(std::ranges::lower_bound(times, before));
    times.insert(std::ranges::upper_bound(times, now), now);
    fewest_idle_first_.emplace(domain.idle_nodes(), *id);
  });
}

}  // namespace kerf
