#pragma once

#include <optional>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "scheduler/cache/reservation_index.h"
#include "scheduler/gang/gang_tracker.h"
#include "scheduler/queue/scheduling_queue.h"

namespace kerf {

// The pods that are scheduled in one scheduling cycle: a single pod, or the waiting members of a
// gang or of a group of gangs.
struct SchedulingUnit {
  absl::InlinedVector<QueuedPod, 1> pods;
  bool is_a_gang = false;
  // Whether the gang has an open start: some of its members were bound, and others still have to
  // be.
  bool is_half_started = false;
  bool is_a_migration = false;  // Whether the pod is a migration's reservation, or may take one.
  Job job;                      // What has to be placed. Meaningful only without a `refusal`.
  // Set if the unit cannot be scheduled, however much room there is.
  std::optional<Refusal> refusal;
  // When an incomplete gang's timeout passes.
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
