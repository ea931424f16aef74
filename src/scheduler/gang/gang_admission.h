#pragma once

#include <optional>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "scheduler/books.h"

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

// REQUIRES: the pod waits, and the gangs are settled.
SchedulingUnit line_up(const Books& books, PodId id);

// Marks for the members of a gang that are about to be bound, by their place in `assignments`.
std::vector<GangStart> start_marks_for(const Books& books, const Assignments& assignments);

}  // namespace kerf
