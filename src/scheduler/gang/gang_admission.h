#pragma once

#include <optional>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "scheduler/cache/reservation_index.h"
#include "scheduler/gang/gang_tracker.h"
#include "scheduler/queue/scheduling_queue.h"

namespace kerf {

// The pods that share a turn, and what they need.
struct SchedulingUnit {
  absl::InlinedVector<QueuedPod, 1> pods;
  bool is_a_gang = false;
  bool is_half_started = false;
  bool is_a_migration = false;     // It is a migration's reservation, or may take one.
  Job job;                         // Unless there is a `refusal`.
  std::optional<Refusal> refusal;  // Why no room would help.
  std::optional<Millis> times_out_at;
};

// Decides whether a gang has the members that it needs to be scheduled, and which of its pods are
// scheduled together. It only reads; gang_placement.h then finds nodes for those pods.
class GangAdmission {
 public:
  struct Dependencies {
    const Millis* now;
    const Ledger* ledger;
    const Quota* quota;
    const SchedulerCache* cache;
    const ReservationIndex* reservations;
    const SchedulingQueue* queue;
    const GangTracker* gangs;
  };

  explicit GangAdmission(Dependencies deps) : deps_(deps) {}

  // The pods that are scheduled together with this one: its gang, or the pod alone.
  // REQUIRES: the pod is in the scheduling queue, and GangTracker::is_synced().
  SchedulingUnit unit_of(PodId id) const;

  // One GangStart for each of `assignments`, to be stored with that pod's binding.
  std::vector<GangStart> start_marks_for(const Assignments& assignments) const;

 private:
  Dependencies deps_;
};

}  // namespace kerf
