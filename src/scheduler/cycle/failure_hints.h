#pragma once

#include <optional>
#include <vector>

#include "scheduler/gang/gang_admission.h"
#include "scheduler/queue/queueing_hints.h"

namespace kerf {

// What is known of a failed scheduling attempt, as far as it decides when to make the next one.
struct FailedAttempt {
  Reason reason = Reason::kTooLarge;
  FailureScope scope = FailureScope::kThisJob;
  // The job has a nomination or another right that similar jobs lack.
  bool is_privileged = false;
  bool is_nominated = false;
  // The job has different members, and those like its first one do not fit even by themselves.
  bool lacks_room_for_largest = false;
  std::optional<Millis> due;
  std::optional<Millis> refresh_at;
};

bool is_for_quota(Reason reason);

// The hints for each of `unit.pods`. To retry a gang, it is enough that some of its members have
// hints.
std::vector<QueueingHints> hints_after(const FailedAttempt& failed, const SchedulingUnit& unit);

}  // namespace kerf
