#pragma once

#include <vector>

#include "scheduler/cache/reservation_index.h"
#include "scheduler/framework/events.h"
#include "scheduler/gang/gang_tracker.h"
#include "scheduler/queue/nominator.h"

namespace kerf {

// Updates the cache, the gangs and the other parts of the engine when a pod starts to terminate, or
// when a reservation ends.
class Terminator {
 public:
  struct Dependencies {
    SchedulerCache* cache;
    ReservationIndex* reservations;
    SchedulingQueue* queue;
    Nominator* nominator;
    GangTracker* gangs;
    std::vector<Action>* actions;
  };

  explicit Terminator(Dependencies deps) : deps_(deps) {}

  // Marks a bound pod as terminating, or with false takes that back after a failed eviction. The
  // pod keeps its booking until it is removed.
  void mark_terminating(PodId id, bool terminating) const;

  // Forgets the reservation and emits a Release action. An expired reservation frees its room at
  // once; any other keeps its booking until it is removed.
  void end_reservation(PodId id, action::Release::Cause cause) const;

 private:
  Dependencies deps_;
};

}  // namespace kerf
