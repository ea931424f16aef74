#include "scheduler/index/pod_query.h"

#include "scheduler/index/pod_selection.h"

namespace kerf {
namespace {

bool could_be_a_victim(const IndexedPod& pod, std::int64_t safe_priority) {
  if (pod.state == BookingState::kRunning) return pod.priority < safe_priority;
  return pod.state == BookingState::kTerminating || pod.state == BookingState::kReserved;
}

}  // namespace

bool PodQuery::counts(Rank node, const IndexedPod& pod, const ObjectStore& object_store) const {
  // A reclaimed reservation is booked as terminating, although no pod has ever run on it.
  const bool is_a_placeholder =
      pod.state >= BookingState::kReserved || pod.constraints->scheduling->reservation;
  const bool is_left_out = (is_a_placeholder && !with_placeholders) ||
                           (pod.constraints->terminating && (without_deleted || without_evicted)) ||
                           (pod.state == BookingState::kTerminating && without_evicted) ||
                           (safe_priority && could_be_a_victim(pod, *safe_priority)) ||
                           (nodes && !nodes->contains(node));
  return !is_left_out && all_select_pod(terms, *pod.constraints, object_store);
}

}  // namespace kerf
