#pragma once

#include <absl/container/inlined_vector.h>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// Changes a ledger's bookings. Changes take effect at once, and are undone exactly if the
// transaction ends without commit(). Gangs, preemption and backfill try out placements that way.
class Transaction {
 public:
  explicit Transaction(Ledger& ledger) : ledger_(&ledger) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { undo_to(0); }

  // Books a new placement. REQUIRES: ledger.state(node).has_room_for(booking).
  void place(NodeId node, const Booking& booking);

  // Books what a pod already holds, whether or not there is room for it.
  void record(NodeId node, const Booking& booking);

  // Removes a booking. REQUIRES: `pod` is booked on `node`.
  void release(PodId pod, NodeId node);
  void release_all(NodeId node);

  // mark() returns a savepoint, and undo_to() undoes the changes made since then.
  std::size_t mark() const { return undo_log_.size(); }
  void undo_to(std::size_t mark);

  // Keeps every change made so far.
  void commit() { undo_log_.clear(); }

 private:
  struct Change {
    NodeId node;
    Booking booking;
    bool added = false;
  };

  Ledger* ledger_;
  absl::InlinedVector<Change, 2> undo_log_;
};

}  // namespace kerf
