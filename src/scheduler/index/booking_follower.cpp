#include "scheduler/index/booking_follower.h"

#include <span>

namespace kerf {

void BookingFollower::catch_up(const Count& count) {
  if (seen_) {
    ledger_->changes().catch_up(*seen_, [&](NodeId node) { update(node, count); });
    return;
  }
  seen_ = ledger_->changes().version();
  for (const NodeId node : ledger_->nodes().in_order()) update(node, count);
}

void BookingFollower::update(NodeId node, const Count& count) {
  const Rank rank = ledger_->nodes().rank_of(node);
  const std::span<const Booking> bookings = ledger_->bookings(node);
  ledger_->work().add(1 + (bookings.size() / 4));
  std::vector<IndexedPod>& pods = by_rank_[rank];
  std::erase_if(pods, [&](const IndexedPod& pod) {
    const Booking* now = ledger_->find_booking(node, pod.id);
    const bool stays = now != nullptr && &*now->constraints == &*pod.constraints &&
                       now->priority == pod.priority && now->state == pod.state;
    if (!stays) count(rank, pod, -1);
    return !stays;
  });
  auto next = pods.begin();
  for (const Booking& booking : bookings) {
    if (booking.pod == Booking::kUnknownPods) continue;
    if (next == pods.end() || next->id != booking.pod) {
      next = pods.insert(next, {booking.pod, booking.constraints, booking.priority, booking.state});
      count(rank, *next, 1);
    }
    ++next;
  }
}

}  // namespace kerf
