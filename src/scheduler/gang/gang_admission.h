#pragma once

#include <deque>
#include <memory>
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
  // Whether some members of the gang are placed, and are of no use until the unit's are.
  bool is_half_started = false;
  bool is_a_migration = false;  // Whether the pod is a migration's reservation, or may take one.
  Job job;                      // What has to be placed. Meaningful only without a `refusal`.
  // Set if the unit cannot be scheduled, however much room there is.
  std::optional<Refusal> refusal;
  // When the refusal changes: at an incomplete gang's timeout, or at a reservation's start.
  std::optional<Millis> times_out_at;
  // The pods of the job's absent members, and the ids of the rooms that its gangs may hold.
  std::shared_ptr<std::deque<Pod>> absent_pods;
  std::vector<PodId> rooms;
};

// Decides whether a gang has the members that it needs to be scheduled, and which of its pods are
// scheduled together. It only reads; gang_placement.h then finds nodes for those pods.
class GangAdmission {
 public:
  struct Dependencies : PlacementContext {
    const Millis* now;
    const SchedulerCache* cache;
    const ReservationIndex* reservations;
    const SchedulingQueue* queue;
    const GangTracker* gangs;
  };

  explicit GangAdmission(Dependencies deps) : deps_(deps) {}

  // The pods that are scheduled together with this one: its gang, or the pod alone.
  // REQUIRES: the pod is in the scheduling queue, and GangTracker::is_synced().
  SchedulingUnit unit_of(PodId id) const;

  // A unit with the gang's waiting pods, whose job has only the gang's absent members.
  SchedulingUnit absent_unit_of(const GangTracker::Gang& gang) const;

  // When the unit's gang stops being one, because it cannot start whole and its spec has
  // `may_start_in_part`. Absent if that does not apply. REQUIRES: the unit has just failed.
  std::optional<Millis> starts_one_by_one_at(const SchedulingUnit& unit) const;
  // Whether the unit could never start together with the pods that are guessed from its gang's
  // minimum resources.
  bool has_unreachable_minimum_resources(const SchedulingUnit& unit) const;

  // One GangStart for each of `assignments`, to be stored with that pod's binding. Empty if the
  // unit is not part of a gang's start.
  std::vector<GangStart> start_marks_for(const SchedulingUnit& unit,
                                         const Assignments& assignments) const;

 private:
  const GangTracker::Gang* gang_of(const SchedulingUnit& unit) const;
  // Whether the job exceeds an empty cluster or its queue's limits.
  bool is_too_large(const Job& job) const;
  SchedulingUnit members_for(QueuedPod queued) const;

  Dependencies deps_;
};

}  // namespace kerf
