#pragma once

#include <cstdint>
#include <optional>

#include "scheduler/queue/job_signature.h"
#include "scheduler/queue/job_size.h"

namespace kerf {

// Which changes give an unschedulable pod another attempt. With no hint set, only a requeue by its
// id or an update of the pod does.
struct QueueingHints {
  // What an offer must free in order to help the pod.
  enum class Want : std::uint8_t { kNothing, kRoom, kQuota };
  // Which changes may satisfy a constraint that blocked the pod.
  enum class Constraint : std::uint8_t { kNone, kOwnVolumeClaims, kAny };

  Want want = Want::kNothing;
  Constraint constraint = Constraint::kNone;
  bool may_be_reviewed = false;   // Reviews for preemption consider the pod. It needs a `want` too.
  bool has_reservations = false;  // The job may fit although no room is free.
  bool with_gang = false;         // The pod was attempted as part of its gang.
  // The pod is requeued at `due` in any case. At `refresh_at` it is retried once there is time for
  // it.
  std::optional<Millis> due;
  std::optional<Millis> refresh_at;

  // If set, an offer is tested with this request instead of the pod's own.
  std::optional<Request> request;

  // The rest says which other pods need not be attempted after this one has failed.
  JobSize size;
  FailureScope failure_scope = FailureScope::kThisJob;
  std::optional<JobSignature> resource_signature;
  std::optional<JobSignature> affinity_signature;
};

// A job that is at least as easy to place as each of some unschedulable jobs. A change that cannot
// help it helps none of them.
struct SmallestJob {
  // It has only a request, a priority, the names of the counted resources and the right to preempt.
  Pod pod;
  QueueId queue;
  QueueingHints::Want want = QueueingHints::Want::kNothing;
  std::optional<Millis> run_time;
  bool is_one_pod = true;
};

}  // namespace kerf
