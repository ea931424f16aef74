#include "controlplane/controllers/workload_events.h"

#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {

bool WorkloadEvents::should_record(const OwnerRef& workload, const std::string& cause) {
  if (workload.uid.empty()) return false;
  if (by_uid_.size() >= kMaxRemembered) by_uid_.clear();
  const auto [entry, is_new] = by_uid_[workload.uid].by_cause.try_emplace(cause, clock_->now());
  if (!is_new && clock_->now() < entry->second + kQuietTime) return false;
  entry->second = clock_->now();
  return true;
}

void WorkloadEvents::record(const std::string& name_space, const OwnerRef& workload,
                            bool is_warning, std::string reason, std::string message) {
  events_->record({workload.kind, name_space, workload.name, workload.uid, is_warning,
                   std::move(reason), std::move(message), workload.api_version});
}

void WorkloadEvents::note_waiting(const PodObject& pod, const Explanation& why) {
  const OwnerRef& workload = pod.pod.constraints->scheduling->workload;
  if (!should_record(workload, why.reason)) return;
  by_uid_.at(workload.uid).is_waiting = true;
  record(pod.name_space(), workload, true, "FailedScheduling",
         fmt::format("The pod {} waits. {}", pod.pod.name, why.message));
}

void WorkloadEvents::note_placed(const PodObject& pod) {
  const SchedulingPolicy& scheduling = *pod.pod.constraints->scheduling;
  Last* last = find_or_null(by_uid_, scheduling.workload.uid);
  if (last == nullptr || !std::exchange(last->is_waiting, false)) return;
  // A gang that waits again gets a new event at once. Other workloads keep their quiet time,
  // because their pods wait and start one after another.
  if (!scheduling.gang.empty()) by_uid_.erase(scheduling.workload.uid);
  record(pod.name_space(), scheduling.workload, false, "Scheduled",
         scheduling.gang.empty()
             ? fmt::format("The pod {} has been placed.", pod.pod.name)
             : fmt::format("The gang {} has been placed.", in_quotes(scheduling.gang)));
}

void WorkloadEvents::pass_on_warning(const std::string& name_space, const Membership& pod) {
  if (pod.warning.empty() || !should_record(pod.workload, "NotHonoured")) return;
  record(name_space, pod.workload, true, "NotHonoured", pod.warning);
}

void WorkloadEvents::note_evicted(const std::string& name_space, const Membership& pod,
                                  const std::string& reason, std::string message) {
  if (!should_record(pod.workload, reason)) return;
  if (pod.eviction_counts_as_failure) {
    message +=
        " That counts against the Job's backoffLimit. To prevent it, create the Job with the "
        "annotation kerf.dev/ignore-disruptions: \"true\".";
  }
  record(name_space, pod.workload, true, reason, std::move(message));
}

}  // namespace kerf
