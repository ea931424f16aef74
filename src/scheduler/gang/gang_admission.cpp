#include "scheduler/gang/gang_admission.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

using Gang = GangTracker::Gang;

// How many other members each GangStart names. That is enough for a later engine to find the start
// open, even if some of its waiting pods were deleted.
constexpr std::size_t kMembersNamed = 8;

std::optional<Refusal> own_refusal(const GangAdmission::Dependencies& deps, const Pod& pod) {
  if (pod.hold) return Refusal::of(pod.hold->reason, pod.hold->message);
  const std::string& problem = deps.quota->tree().membership_of(*pod.constraints).problem;
  return problem.empty() ? std::nullopt : std::optional(Refusal::of(Reason::kNoQueue, problem));
}

JobMember member_of(const GangAdmission::Dependencies& deps, QueuedPod queued) {
  JobMember member{queued.id, queued.pod, deps.quota->queue_of(*queued.pod->constraints)};
  for (const PodId id : deps.reservations->open_to(*queued.pod)) {
    const auto node = deps.ledger->find_node(deps.cache->node_of(id));
    // A launcher must not use up the GPUs that were reserved for the workers.
    if (node && deps.cache->request_of(id).gpu.is_none() == queued.pod->request.gpu.is_none()) {
      member.reservations.push_back({*node, id});
    }
  }
  return member;
}

class GangUnitBuilder {
 public:
  GangUnitBuilder(const GangAdmission::Dependencies& deps, const Gang& gang, SchedulingUnit& unit)
      : deps_(&deps), own_(&gang), group_(deps.gangs->group_of(gang)), unit_(&unit) {}

  // Applies the gang's topology rules to the single pod that is already in the unit.
  void build_for_single_pod() && {
    merge_placement_rules();
    if (unit_->job.first().pod->request.gpu.is_none()) unit_->job.topology.one_model = false;
  }

  // Fills the unit with the waiting members of the gang and of the other gangs in its group.
  void build_for_gang() && {
    unit_->is_a_gang = true;
    Job& job = unit_->job;
    job.gang = own_->spec.group.empty() ? own_->name : absl::StrJoin(own_->spec.group, " + ");
    for (const Gang* gang : group_) add(*gang);
    for (const std::string& name : own_->spec.group) {
      if (own_->has_started || contains(group_, name, &Gang::name)) continue;
      refuse(
          *own_,
          fmt::format(
              "It must start together with the gang {}, which has no pods or names another group.",
              in_quotes(name)));
    }
    merge_placement_rules();
    std::ranges::stable_sort(job.required, std::greater(), [](const JobMember& member) {
      const Request& request = member.pod->request;
      return std::tuple<MilliGpu, const Request&>(request.total_gpu(), request);
    });
  }

 private:
  void add(const Gang& gang) {
    std::vector<QueuedPod> waiting;
    std::map<std::string, int> missing_roles = gang.spec.minimum_by_role;
    std::string held;
    for (const auto& [id, member] : gang.members) {
      if (member.is_placed()) --missing_roles[member.constraints->scheduling->role];
      if (member.state != GangTracker::State::kWaiting) continue;
      const Pod* pod = deps_->queue->find(id);
      if (own_refusal(*deps_, *pod)) {
        held = pod->name;
      } else {
        waiting.push_back({id, pod});
      }
    }
    unit_->is_half_started |= gang.start.has_value();
    if (gang.problem.empty() &&
        (gang.members_needed == 0 || (gang.has_started && waiting.empty()))) {
      return;
    }
    std::ranges::sort(waiting, QueueOrder());
    append(unit_->pods, waiting);
    if (!gang.problem.empty()) {
      refuse(gang, gang.problem);
      return;
    }
    admit(gang, waiting, std::move(missing_roles), held);
  }

  // Picks the pods that the gang needs from `waiting`, and refuses the unit if they are too few.
  // `held` names a member that cannot be scheduled, or is empty.
  void admit(const Gang& gang, const std::vector<QueuedPod>& waiting,
             std::map<std::string, int> missing_roles, const std::string& held) {
    Job& job = unit_->job;
    std::vector<JobMember> others;
    int missing = gang.members_needed;
    for (const QueuedPod& queued : waiting) {
      JobMember member = member_of(*deps_, queued);
      member.fills_role = missing_roles[queued.pod->constraints->scheduling->role]-- > 0;
      if (member.fills_role) {
        --missing;
        job.required.push_back(std::move(member));
      } else {
        others.push_back(std::move(member));
      }
    }
    for (JobMember& member : others) {
      if (missing-- > 0) {
        job.required.push_back(std::move(member));
      } else {
        job.extra_members.push_back(std::move(member));
      }
    }
    const std::string held_note =
        held.empty()
            ? ""
            : fmt::format(" The pod {} cannot be scheduled: see its own status.", in_quotes(held));
    if (missing > 0) {
      refuse(gang, fmt::format(
                       "It needs {} to start together, but fewer are ready to be scheduled.{}",
                       count_of(static_cast<std::size_t>(gang.members_needed), "pod"), held_note));
    }
    for (const auto& [role, count] : missing_roles) {
      if (count > 0) {
        refuse(gang,
               fmt::format("It has too few pods with the role {}.{}", in_quotes(role), held_note));
      }
    }
  }

  // Refuses the whole unit because `gang` is not ready. The first cause is the one that is
  // reported.
  void refuse(const Gang& gang, const std::string& cause) {
    if (unit_->refusal) return;
    Refusal refusal =
        Refusal::of(Reason::kGangIncomplete,
                    fmt::format("The gang {} is not ready. {}", in_quotes(gang.name), cause));
    if (gang.spec.timeout && own_->waiting_since) {
      const Millis deadline = *own_->waiting_since + *gang.spec.timeout;
      if (*deps_->now < deadline) {
        unit_->times_out_at = deadline;
      } else {
        refusal.reason = Reason::kGangTimedOut;
        refusal.message +=
            fmt::format(" Its timeout of {} s has passed.", gang.spec.timeout->count() / 1000);
      }
    }
    unit_->refusal = std::move(refusal);
  }

  // The topology rules of any gang apply to its whole group.
  void merge_placement_rules() {
    Job& job = unit_->job;
    for (const Gang* gang : group_) {
      const GangSpec& spec = gang->spec;
      if (!spec.topology.required_level.empty() && !job.topology.required_level.empty() &&
          spec.topology.required_level != job.topology.required_level) {
        refuse(*gang, "Another gang of its group requires another topology level.");
      }
      job.topology.merge(spec.topology);
    }
    if (job.topology.empty()) return;
    for (const Gang* gang : group_) {
      for (const auto& [id, member] : gang->members) {
        const auto node = member.is_placed() ? deps_->ledger->find_node(member.node) : std::nullopt;
        if (!node) continue;
        job.anchor = {*node, id};
        if (!deps_->cache->request_of(id).gpu.is_none()) return;
      }
    }
  }

  const GangAdmission::Dependencies* deps_;
  const Gang* own_;
  std::vector<const Gang*> group_;
  SchedulingUnit* unit_;
};

}  // namespace

SchedulingUnit GangAdmission::unit_of(PodId id) const {
  const QueuedPod queued{id, deps_.queue->find(id)};
  SchedulingUnit unit;
  unit.refusal = own_refusal(deps_, *queued.pod);
  const std::string& name = queued.pod->constraints->scheduling->gang;
  const Gang* gang = unit.refusal || name.empty() ? nullptr : deps_.gangs->find(name);
  if (gang != nullptr && (gang->members_needed > 0 || !gang->problem.empty())) {
    GangUnitBuilder(deps_, *gang, unit).build_for_gang();
    return unit;
  }
  unit.pods = {queued};
  unit.job.required.push_back(member_of(deps_, queued));
  unit.is_a_migration = is_migration_reservation(*queued.pod->constraints) ||
                        std::ranges::any_of(unit.job.first().reservations, [this](BookingRef one) {
                          return is_migration_reservation(*deps_.cache->constraints_of(one.pod));
                        });
  if (gang != nullptr) GangUnitBuilder(deps_, *gang, unit).build_for_single_pod();
  return unit;
}

std::vector<GangStart> GangAdmission::start_marks_for(const Assignments& assignments) const {
  const auto constraints_of = [&assignments](std::size_t assignment) -> const PodConstraints& {
    return *assignments[assignment % assignments.size()].member->pod->constraints;
  };
  std::map<std::string_view, int> sizes;
  for (std::size_t assignment = 0; assignment < assignments.size(); ++assignment) {
    ++sizes[constraints_of(assignment).scheduling->gang];
  }
  const std::string fresh_id = fmt::format("{}@{}", constraints_of(0).uid, deps_.now->count());
  std::vector<GangStart> marks;
  for (std::size_t assignment = 0; assignment < assignments.size(); ++assignment) {
    const Gang& gang = *deps_.gangs->find(constraints_of(assignment).scheduling->gang);
    marks.push_back(gang.start ? GangStart{gang.start->id, gang.start->size}
                               : GangStart{fresh_id, sizes[gang.name]});
    for (std::size_t ahead = 1; ahead < std::min(assignments.size(), kMembersNamed + 1); ++ahead) {
      marks.back().next.push_back(constraints_of(assignment + ahead).uid);
    }
  }
  return marks;
}

}  // namespace kerf
