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

// Whether placed pods decide which domain or GPU model the job may use.
bool is_anchored(const Job& job) {
  return (job.anchor && (!job.topology.required_level.empty() || job.topology.one_model)) ||
         std::ranges::any_of(job.groups,
                             [](const MemberGroup& group) { return group.anchor.has_value(); });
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

// Unless the job's first member decides, room for any of them may help, however small.
void stand_for_absent_members(const Job& job, bool first_decides, QueueingHints& hints) {
  hints.request = job.first().pod->request;
  if (first_decides) return;
  hints.request = Request{.tolerations = {Toleration()}};
  hints.size = JobSize(*hints.request, 1, job.run_time(), job.priority());
  hints.resource_signature = hints.affinity_signature = std::nullopt;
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
  // a pod watches every constraint. So does a job whose anchor may leave or change its domain.
  const Constraint constraint = has_reservations || (is_described && is_anchored(job))
                                    ? Constraint::kAny
                                    : constraint_for(failed.reason, failed.scope);

  // If only absent members are like the job's first, the first waiting pod stands for them.
  const bool has_absent_members =
      is_described && std::ranges::any_of(job.required, is_an_absent_member, &JobMember::id);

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
    if (!is_job_described && (has_absent_members || are_alike(pod, *job.first().pod))) {
      is_job_described = true;
      describe_job(job, failed.is_privileged, hints);
      hints.want = want;
      hints.constraint = constraint;
      hints.may_be_reviewed = !failed.is_nominated;
      hints.has_reservations = has_reservations;
      hints.failure_scope = first_decides ? failed.scope : FailureScope::kThisJob;
      if (has_absent_members) stand_for_absent_members(job, first_decides, hints);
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
