#include "scheduler/preemption/node_victims.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kerf {
namespace {

using Positions = absl::InlinedVector<std::size_t, 8>;

class NodeVictimSearch {
 public:
  NodeVictimSearch(const Ledger& ledger, NodeId node, const Shape& pod,
                   std::span<const VictimGroup> victim_groups)
      : pod_(&pod),
        victim_groups_(victim_groups),
        room_(ledger.empty_state(node)),
        evicted_(victim_groups.size()) {
    for (const Booking& booking : ledger.bookings(node)) give_back(booking, -1);
  }

  std::optional<VictimChoice> run() && {
    absl::InlinedVector<VictimChoice, 8> ways;
    for (std::size_t gpu = 0; gpu < room_.gpus.size() && !pod_->gpu.is_none(); ++gpu) {
      if (auto way = way_to_free(gpu)) ways.push_back(std::move(*way));
    }
    if (std::ssize(ways) < pod_->gpu.count) return std::nullopt;
    std::ranges::sort(
        ways, {}, [](const VictimChoice& way) { return std::tie(way.disruption, way.positions); });
    std::optional<VictimChoice> best = take_in_order(ways);
    if (pod_->gpu.count < 2 || ways.front().disruption.gpu == ways.back().disruption.gpu) {
      return best;
    }

    // Also try the largest victims first, since one large pod may free as many GPUs as many small
    // ones.
    std::ranges::stable_sort(ways, {}, [](const VictimChoice& way) {
      return std::tuple(way.disruption.gone_by, way.disruption.top_priority,
                        MilliGpu() - way.disruption.gpu);
    });
    auto other = take_in_order(ways);
    return other && (!best || other->disruption < best->disruption) ? other : best;
  }

 private:
  static constexpr int kMaxSteps = 200;  // Counted once a first answer has been found.

  // Adds a booking's resources to `room_`, or subtracts them. Unlike in the ledger, the amounts may
  // go below zero.
  void give_back(const Booking& booking, int sign) {
    room_.free_cpu += booking.cpu * sign;
    room_.free_memory += booking.memory * sign;
    if (booking.pod != Booking::kUnknownPods) room_.free_pod_slots += sign;
    for (const GpuAllocation& allocation : booking.gpus) {
      room_.gpus[allocation.gpu].subtract(allocation, -sign);
    }
  }

  void set_evicted(std::size_t position, bool evicted) {
    if (std::exchange(evicted_[position], evicted) == evicted) return;
    for (const Booking* booking : victim_groups_[position].bookings) {
      give_back(*booking, evicted ? 1 : -1);
    }
  }

  bool has_gpus() const {
    return std::ranges::count_if(room_.gpus, [this](GpuState gpu) { return pod_->can_use(gpu); }) >=
           pod_->gpu.count;
  }

  std::optional<VictimChoice> way_to_free(std::size_t gpu) {
    if (!pod_->accepts(room_.gpus[gpu].model)) return std::nullopt;
    Positions on_gpu;
    for (std::size_t i = 0; i < victim_groups_.size(); ++i) {
      const auto is_on_it = [gpu](const Booking* one) { return gpus_of(one->gpus).contains(gpu); };
      if (std::ranges::any_of(victim_groups_[i].bookings, is_on_it)) on_gpu.push_back(i);
    }
    if (!pod_->gpu.is_share()) return all_of(on_gpu, gpu);
    return cover(on_gpu, [this, gpu] { return pod_->can_use(room_.gpus[gpu]); });
  }

  // Freeing a whole GPU needs no search: all pods on it have to leave.
  std::optional<VictimChoice> all_of(const Positions& on_gpu, std::size_t gpu) const {
    GpuState state = room_.gpus[gpu];
    VictimChoice choice{on_gpu};
    for (const std::size_t position : on_gpu) {
      choice.disruption += victim_groups_[position].disruption;
      for (const Booking* booking : victim_groups_[position].bookings) {
        for (const GpuAllocation& allocation : booking->gpus) {
          if (allocation.gpu == gpu) state.subtract(allocation, -1);
        }
      }
    }
    return pod_->can_use(state) ? std::optional(std::move(choice)) : std::nullopt;
  }

  std::optional<VictimChoice> take_in_order(std::span<const VictimChoice> ways) {
    for (const VictimChoice& way : ways) {
      if (has_gpus()) break;
      for (const std::size_t position : way.positions) set_evicted(position, true);
    }
    Positions others;
    for (std::size_t i = 0; i < victim_groups_.size(); ++i) {
      if (!evicted_[i]) others.push_back(i);
    }
    const auto host = cover(others, [this] { return host_fits(room_, *pod_); });
    VictimChoice choice;
    if (host) {
      for (const std::size_t position : host->positions) set_evicted(position, true);
      for (std::size_t i = victim_groups_.size(); i-- > 0;) {
        if (!evicted_[i]) continue;
        set_evicted(i, false);
        set_evicted(i, !has_gpus() || !host_fits(room_, *pod_));
      }
    }
    for (std::size_t i = 0; i < victim_groups_.size(); ++i) {
      if (!evicted_[i]) continue;
      choice.positions.push_back(i);
      choice.disruption += victim_groups_[i].disruption;
      set_evicted(i, false);
    }
    return host ? std::optional(std::move(choice)) : std::nullopt;
  }

  // The cheapest subset of `candidates` whose eviction makes `enough()` true. `room_` is left
  // unchanged.
  template <typename Test>
  std::optional<VictimChoice> cover(const Positions& candidates, Test enough) {
    if (enough()) return std::optional<VictimChoice>(std::in_place);
    for (const std::size_t position : candidates) set_evicted(position, true);
    const bool can = enough();
    for (const std::size_t position : candidates) set_evicted(position, false);
    std::optional<VictimChoice> best;
    VictimChoice so_far;
    int steps = 0;
    if (can) extend(so_far, std::span(candidates), enough, best, steps);
    return best;
  }

  template <typename Test>
  void extend(VictimChoice& so_far, std::span<const std::size_t> rest, Test enough,
              std::optional<VictimChoice>& best, int& steps) {
    const DisruptionCost before = so_far.disruption;
    for (std::size_t i = 0; i < rest.size() && (!best || ++steps <= kMaxSteps); ++i) {
      so_far.disruption = before;
      so_far.disruption += victim_groups_[rest[i]].disruption;
      if (best && so_far.disruption >= best->disruption) continue;
      so_far.positions.push_back(rest[i]);
      set_evicted(rest[i], true);
      if (enough()) {
        best = so_far;
      } else {
        extend(so_far, rest.subspan(i + 1), enough, best, steps);
      }
      set_evicted(rest[i], false);
      so_far.positions.pop_back();
    }
  }

  const Shape* pod_;
  std::span<const VictimGroup> victim_groups_;
  NodeState room_;
  absl::InlinedVector<bool, 32> evicted_;
};

}  // namespace

std::optional<VictimChoice> cheapest_victims(const Ledger& ledger, NodeId node, const Shape& pod,
                                             std::span<const VictimGroup> victim_groups) {
  return NodeVictimSearch(ledger, node, pod, victim_groups).run();
}

}  // namespace kerf
