#pragma once

#include <optional>
#include <vector>

#include "scheduler/cache/claim_tracker.h"
#include "scheduler/cache/reservation_index.h"
#include "scheduler/framework/events.h"
#include "scheduler/framework/options.h"
#include "scheduler/queue/nominator.h"
#include "scheduler/queue/scheduling_queue.h"
#include "scheduler/scoring/scoring_epochs.h"

namespace kerf {

// All that an engine knows, for its parts to work on.
struct Books {
  explicit Books(EngineOptions given);

  PlacementContext placement() { return {&ledger, &object_store, &placer, &quota}; }

  // Takes a pod to be leaving, or no longer.
  void mark_terminating(PodId id, bool marked_terminating);
  void end_reservation(PodId id, action::Release::Cause cause);
  // Drops the earmark of this pod and its fellows, if there is one, and gives them a turn.
  void unmark(PodId id);
  // The reservation that this resident has taken, unless that has ended.
  std::optional<PodId> reservation_of(PodId pod) const;

  EngineOptions options;
  Millis now;
  Ledger ledger;
  ObjectStore object_store;
  Quota quota;
  FairOrder order;
  SchedulerCache cache;
  ClaimTracker claim_tracker;
  Placer placer;
  ScoringEpochs epochs;
  SchedulingQueue queue;
  GangTracker gangs;
  ReservationIndex reservations;
  Nominator nominator;
  std::vector<Action> actions;  // For the next step that gives turns.
};

// Sets `alarm` to `time`, unless it is set to an earlier one.
inline void set_if_earlier(std::optional<Millis>& alarm, std::optional<Millis> time) {
  if (time && (!alarm || *time < *alarm)) alarm = time;
}

}  // namespace kerf
