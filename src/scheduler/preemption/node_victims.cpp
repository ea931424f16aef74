#include "scheduler/preemption/node_victims.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kerf {
namespace {

using Positions = absl::InlinedVector<std::size_t, 8>;

class LeaverSearch {
 public:
  LeaverSearch(const Ledger& ledger, NodeId node, const Shape& pod, std::span<const Leaver> leavers)
      : pod_(&pod), leavers_(leavers), room_(ledger.empty_state(node)), gone_(leavers.size()) {
    for (const Booking& booking : ledger.bookings(node)) give_back(booking, -1);
  }

  std::optional<LeaverChoice> run() && {
    absl::InlinedVector<LeaverChoice, 8> ways;
    for (std::size_t gpu = 0; gpu < room_.gpus.size() && !pod_->gpu.is_none(); ++gpu) {
      if (auto way = way_to_free(gpu)) ways.push_back(std::move(*way));
    }
    if (std::ssize(ways) < pod_->gpu.count) return std::nullopt;
    std::ranges::sort(ways, {},
                      [](const LeaverChoice& way) { return std::tie(way.loss, way.positions); });
    std::optional<LeaverChoice> best = take_in_order(ways);
    if (pod_->gpu.count < 2 || ways.front().loss.gpu == ways.back().loss.gpu) return best;

    // One large pod may free as much as many small ones.
    std::ranges::stable_sort(ways, {}, [](const LeaverChoice& way) {
      return std::tuple(way.loss.gone_by, way.loss.top_priority, MilliGpu() - way.loss.gpu);
    });
    auto other = take_in_order(ways);
    return other && (!best || other->loss < best->loss) ? other : best;
  }

 private:
  static constexpr int kMostSteps = 200;  // After a first answer.

  // Unlike the ledger's, these accounts go below zero.
  void give_back(const Booking& booking, int sign) {
    room_.free_cpu += booking.cpu * sign;
    room_.free_memory += booking.memory * sign;
    if (booking.pod != Booking::kStrangers) room_.free_pod_slots += sign;
    for (const Slice& slice : booking.gpus) {
      room_.gpus[slice.gpu].free += slice.compute * sign;
      room_.gpus[slice.gpu].free_mebibytes += slice.mebibytes * sign;
    }
  }

  void set_gone(std::size_t position, bool gone) {
    if (std::exchange(gone_[position], gone) == gone) return;
    for (const Booking* booking : leavers_[position].bookings) give_back(*booking, gone ? 1 : -1);
  }

  bool has_gpus() const {
    return std::ranges::count_if(room_.gpus, [this](GpuState gpu) { return pod_->can_use(gpu); }) >=
           pod_->gpu.count;
  }

  std::optional<LeaverChoice> way_to_free(std::size_t gpu) {
    if (!pod_->accepts(room_.gpus[gpu].model)) return std::nullopt;
    Positions tenants;
    for (std::size_t i = 0; i < leavers_.size(); ++i) {
      const auto is_on_it = [gpu](const Booking* one) { return gpus_of(one->gpus).contains(gpu); };
      if (std::ranges::any_of(leavers_[i].bookings, is_on_it)) tenants.push_back(i);
    }
    if (!pod_->gpu.is_share()) return all_of(tenants, gpu);
    return cover(tenants, [this, gpu] { return pod_->can_use(room_.gpus[gpu]); });
  }

  // A whole GPU takes no search: all its tenants have to leave.
  std::optional<LeaverChoice> all_of(const Positions& tenants, std::size_t gpu) const {
    GpuState state = room_.gpus[gpu];
    LeaverChoice choice{tenants};
    for (const std::size_t position : tenants) {
      choice.loss += leavers_[position].loss;
      for (const Booking* booking : leavers_[position].bookings) {
        for (const Slice& slice : booking->gpus) {
          if (slice.gpu != gpu) continue;
          state.free += slice.compute;
          state.free_mebibytes += slice.mebibytes;
        }
      }
    }
    return pod_->can_use(state) ? std::optional(std::move(choice)) : std::nullopt;
  }

  std::optional<LeaverChoice> take_in_order(std::span<const LeaverChoice> ways) {
    for (const LeaverChoice& way : ways) {
      if (has_gpus()) break;
      for (const std::size_t position : way.positions) set_gone(position, true);
    }
    Positions others;
    for (std::size_t i = 0; i < leavers_.size(); ++i) {
      if (!gone_[i]) others.push_back(i);
    }
    const auto host = cover(others, [this] { return host_fits(room_, *pod_); });
    LeaverChoice choice;
    if (host) {
      for (const std::size_t position : host->positions) set_gone(position, true);
      for (std::size_t i = leavers_.size(); i-- > 0;) {
        if (!gone_[i]) continue;
        set_gone(i, false);
        set_gone(i, !has_gpus() || !host_fits(room_, *pod_));
      }
    }
    for (std::size_t i = 0; i < leavers_.size(); ++i) {
      if (!gone_[i]) continue;
      choice.positions.push_back(i);
      choice.loss += leavers_[i].loss;
      set_gone(i, false);
    }
    return host ? std::optional(std::move(choice)) : std::nullopt;
  }

  // The cheapest of `candidates` that are `enough`. It leaves them all in place.
  template <typename Test>
  std::optional<LeaverChoice> cover(const Positions& candidates, Test enough) {
    if (enough()) return std::optional<LeaverChoice>(std::in_place);
    for (const std::size_t position : candidates) set_gone(position, true);
    const bool can = enough();
    for (const std::size_t position : candidates) set_gone(position, false);
    std::optional<LeaverChoice> best;
    LeaverChoice so_far;
    int steps = 0;
    if (can) extend(so_far, std::span(candidates), enough, best, steps);
    return best;
  }

  template <typename Test>
  void extend(LeaverChoice& so_far, std::span<const std::size_t> rest, Test enough,
              std::optional<LeaverChoice>& best, int& steps) {
    const Loss before = so_far.loss;
    for (std::size_t i = 0; i < rest.size() && (!best || ++steps <= kMostSteps); ++i) {
      so_far.loss = before;
      so_far.loss += leavers_[rest[i]].loss;
      if (best && so_far.loss >= best->loss) continue;
      so_far.positions.push_back(rest[i]);
      set_gone(rest[i], true);
      enough() ? void(best = so_far) : extend(so_far, rest.subspan(i + 1), enough, best, steps);
      set_gone(rest[i], false);
      so_far.positions.pop_back();
    }
  }

  const Shape* pod_;
  std::span<const Leaver> leavers_;
  NodeState room_;
  absl::InlinedVector<bool, 32> gone_;
};

}  // namespace

std::optional<LeaverChoice> cheapest_leavers(const Ledger& ledger, NodeId node, const Shape& pod,
                                             std::span<const Leaver> leavers) {
  return LeaverSearch(ledger, node, pod, leavers).run();
}

}  // namespace kerf
