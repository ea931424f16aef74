#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "scheduler/backfill/backfill.h"

namespace kerf {

// Holds room for the Reservations that begin in the future, as backfill reservations that are
// needed at a known time. So jobs that will have ended by then may use that room, and others may
// not.
//
// The room takes no quota until its Reservation begins. But the room that a queue holds in this way
// has to be within its limits.
class DatedReservations {
 public:
  // Every scheduling attempt looks at each backfill reservation, so only the earliest get room.
  static constexpr std::size_t kMaxHeld = 64;

  struct Dependencies : PlacementContext {
    const Millis* now;
    const GangAdmission* gang_admission;
    const Backfill* backfill;
    const SchedulingQueue* queue;
    Nominator* nominator;
  };

  explicit DatedReservations(Dependencies deps) : deps_(deps) {}

  // Call this when a waiting pod or reservation is added or updated.
  void note_waiting(PodId id, const PodConstraints& pod);
  // Call this when a pod has left the node.
  void note_freed(const std::string& node);

  // Finds room for those that have none, and moves room that will not be free in time if other room
  // will. Call it before each step's scheduling cycles.
  void update();

 private:
  struct Entry {
    Millis begins;
    Millis next_plan_at;
  };

  NodeSet nodes_to_search(const Entry& entry) const;
  void plan(PodId id, const Job& job, Entry& entry) const;

  Dependencies deps_;
  std::map<PodId, Entry> by_id_;
  std::set<std::string> freed_;  // Since the last update().
};

}  // namespace kerf
