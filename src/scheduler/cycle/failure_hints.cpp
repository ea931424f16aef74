#include "scheduler/cycle/failure_hints.h"

#include <algorithm>

#include "scheduler/index/pod_selection.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {
namespace {

using Constraint = QueueingHints::Constraint;
using Want = QueueingHints::Want;

Want want_for(Reason reason) {
  if (is_for_quota(reason)) return Want::kQuota;
  return reason == Reason::kAwaitingKubelet || kind_of(reason) != ReasonKind::kHeld
             ? Want::kRoom
             : Want::kNothing;
}

Constraint constraint_for(Reason reason, FailureScope scope) {
  if (reason == Reason::kVolumeNotReady) return Constraint::kOwnVolumeClaims;
  const bool may_be_constrained = reason == Reason::kConstrained ||
                                  reason == Reason::kGangLacksRoom || reason == Reason::kPreempting;
  return reason == Reason::kAwaitingKubelet ||
                 (may_be_constrained && scope != FailureScope::kSameResources)
             ? Constraint::kAny
             : Constraint::kNone;
}

// Lets one pod stand for the whole job.
void describe_job(const Job& job, bool is_privileged, QueueingHints& hints) {
  const auto is_another_kind = [&job](const JobMember& member) {
    return !are_alike(*member.pod, *job.first().pod);
  };
  const auto members = static_cast<std::size_t>(
      std::ranges::find_if(job.required, is_another_kind) - job.required.begin());
  hints.size = JobSize(job.first().pod->request, members, job.run_time(), job.priority());
  if (is_privileged) return;
  hints.resource_signature = resource_signature_of(job);
  if (hints.resource_signature && depends_on_other_pods(*job.first().pod->constraints)) {
    hints.affinity_signature = affinity_signature_of(job, *hints.resource_signature);
  }
}

}  // namespace

bool is_for_quota(Reason reason) {
  return reason == Reason::kQueueAtLimit || reason == Reason::kGuaranteedToOthers;
}

std::vector<QueueingHints> hints_after(const FailedAttempt& failed, const SchedulingUnit& unit) {
  const Job& job = unit.job;
  const Want want = want_for(failed.reason);
  const bool is_described = !unit.refusal && want != Want::kNothing;
  // Whether a change can help the job only if it helps the members like its first one.
  const bool first_decides =
      is_described && (job.has_one_kind() ||
                       (want == Want::kQuota ? job.extra_members.empty() && job.has_one_queue()
                                             : failed.lacks_room_for_largest));
  const bool has_reservations = is_described && job.has_reservations();
  // A filter may have kept a pod off its reservation even if the reason is a lack of room, so such
  // a pod watches every constraint.
  const Constraint constraint =
      has_reservations ? Constraint::kAny : constraint_for(failed.reason, failed.scope);

  std::vector<QueueingHints> all;
  all.reserve(unit.pods.size());
  bool is_job_described = !is_described;
  const Pod* previous = nullptr;
  for (const QueuedPod& queued : unit.pods) {
    const Pod& pod = *queued.pod;
    QueueingHints& hints = all.emplace_back(QueueingHints{.with_gang = unit.is_a_gang});
    if (previous == nullptr) {
      hints.due = failed.due;
      if (!pod.hold) hints.refresh_at = failed.refresh_at;
    }
    const bool is_new_kind = previous == nullptr || previous->request != pod.request;
    if (!is_job_described && are_alike(pod, *job.first().pod)) {
      is_job_described = true;
      describe_job(job, failed.is_privileged, hints);
      hints.want = want;
      hints.constraint = constraint;
      hints.may_be_reviewed = !failed.is_nominated;
      hints.has_reservations = has_reservations;
      hints.failure_scope = first_decides ? failed.scope : FailureScope::kThisJob;
    } else {
      if (is_new_kind && !first_decides) hints.want = want;
      hints.size = JobSize(pod.request, 1, pod.constraints->scheduling->run_time, pod.priority);
      if (is_new_kind || depends_on_other_nodes(*pod.constraints)) hints.constraint = constraint;
    }
    previous = &pod;
  }
  return all;
}

}  // namespace kerf
