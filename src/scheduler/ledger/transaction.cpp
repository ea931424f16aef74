#include "scheduler/ledger/transaction.h"

#include "base/error.h"

namespace kerf {

void Transaction::undo_to(std::size_t mark) {
  for (; undo_log_.size() > mark; undo_log_.pop_back()) {
    const Change& change = undo_log_.back();
    if (change.added) {
      ledger_->remove_booking(change.node, change.booking.pod);
    } else {
      ledger_->add_booking(change.node, change.booking);
    }
  }
}

void Transaction::place(NodeId node, const Booking& booking) {
  KERF_CHECK(ledger_->state(node).has_room_for(booking));
  record(node, booking);
}

void Transaction::record(NodeId node, const Booking& booking) {
  ledger_->add_booking(node, booking);
  undo_log_.push_back({node, booking, true});
}

void Transaction::release(PodId pod, NodeId node) {
  undo_log_.push_back({node, ledger_->remove_booking(node, pod), false});
}

void Transaction::release_all(NodeId node) {
  for (const Booking& booking : ledger_->bookings(node)) {
    undo_log_.push_back({node, booking, false});
  }
  ledger_->clear_bookings(node);
}

}  // namespace kerf
