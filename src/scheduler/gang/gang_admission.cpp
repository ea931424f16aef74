#include "scheduler/gang/gang_admission.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/gang/absent_members.h"
#include "scheduler/gang/job_topology.h"
#include "scheduler/gang/member_choice.h"
#include "scheduler/gang/reserved_slices.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

using Gang = GangTracker::Gang;

// How many other members each GangStart names. That is enough for a later engine to find the start
// open, even if some of its waiting pods were deleted.
constexpr std::size_t kMembersNamed = 8;

std::optional<Refusal> own_refusal(const GangAdmission::Dependencies& deps, const Pod& pod) {
  if (pod.hold) return Refusal::of(pod.hold->reason, pod.hold->message);
  const auto& [queue, problem] = deps.quota->tree().membership_of(*pod.constraints);
  if (!problem.empty()) return Refusal::of(Reason::kNoQueue, problem);
  const QueueTree::Branch& branch = deps.quota->tree()[queue];
  const std::optional<Millis> run_time = pod.constraints->scheduling->run_time;
  if (!branch.max_run_time || run_time <= branch.max_run_time) return std::nullopt;
  return Refusal::of(
      Reason::kRunTimeTooLong,
      fmt::format("It declares a run time of {} s, but the maxRunTime of the queue {} is {} s.",
                  run_time->count() / 1000, in_quotes(branch.name),
                  branch.max_run_time->count() / 1000));
}

// Whether the reservation holds the kind of room that its owner could take. Preemption counts on
// this when it evicts an earlier taker.
bool suits(const GangAdmission::Dependencies& deps, BookingRef reservation, const Request& owner) {
  const auto [node, id] = reservation;
  // A launcher must not use up the GPUs that were reserved for the workers.
  if (deps.cache->request_of(id).gpu.is_none() != owner.gpu.is_none()) return false;
  // What a claim takes of a GPU is known only once it is allocated.
  if (!is_reusable(*deps.cache->constraints_of(id)) || owner.pool.is_claims()) return true;
  return could_leave_mig_room(deps.cache->recorded_gpus_of(id, node), deps.ledger->state(node),
                              deps.placer->index().shape_of(owner));
}

JobMember member_of(const GangAdmission::Dependencies& deps, QueuedPod queued) {
  JobMember member{queued.id, queued.pod, deps.quota->queue_of(*queued.pod->constraints)};
  for (const PodId id : deps.reservations->open_to(*queued.pod)) {
    const auto node = deps.ledger->find_node(deps.cache->node_of(id));
    if (node && suits(deps, {*node, id}, queued.pod->request)) {
      member.reservations.push_back({*node, id});
    }
  }
  return member;
}

// Pods that may not be preempted have to fit in their queue's guarantee together.
std::optional<Refusal> refusal_as_non_preemptible(const PlacementContext& context, const Job& job) {
  const Quota& quota = *context.quota;
  const QueueId queue = job.first().queue;
  if (!quota.is_enabled() || !quota.is_never_preempted(*job.first().pod->constraints, queue) ||
      quota.has_guarantee_for_non_preemptible(queue, job.cost(context))) {
    return std::nullopt;
  }
  return Refusal::of(
      Reason::kQueueAtLimit,
      queue == QueueTree::kUnqueued
          ? "It is marked as not preemptible, which only a queue with a guarantee allows."
          : fmt::format("It is marked as not preemptible, and such pods must fit in the guarantee "
                        "of the queue {} together.",
                        in_quotes(quota.tree()[queue].name)));
}

// Whether a member beyond the minimum that is bound now becomes part of the gang's start. Otherwise
// it could be left running alone if that start fails.
bool joins_open_start(const Gang& gang) {
  return gang.start && (gang.placed_tree.is_flat() || !gang.has_started);
}

class GangUnitBuilder {
 public:
  GangUnitBuilder(const GangAdmission::Dependencies& deps, const Gang& gang, SchedulingUnit& unit)
      : deps_(&deps), own_(&gang), group_(deps.gangs->group_of(gang)), unit_(&unit) {}

  // Applies the gang's topology rules to the single pod that is already in the unit.
  void build_for_single_pod() && {
    if (own_->awaits_members()) unit_->rooms.push_back(own_->room_id);
    add_placement_rules();
    if (unit_->job.first().pod->request.gpu.is_none()) unit_->job.topology.one_model = false;
  }

  // Fills the unit with the waiting members of the gang and of the other gangs in its group.
  void build_for_gang() && {
    unit_->job.gang =
        own_->spec().group.empty() ? own_->name : absl::StrJoin(own_->spec().group, " + ");
    for (const Gang* gang : group_) add(*gang);
    for (const std::string& name : own_->spec().group) {
      if (own_->has_started || contains(group_, name, &Gang::name)) continue;
      refuse(
          *own_,
          fmt::format(
              "It must start together with the gang {}, which has no pods or names another group.",
              in_quotes(name)));
    }
    finish();
  }

  // Fills the unit with the waiting members of one subgroup of a gang that has its minimum.
  void build_for_subgroup(GangTree tree, GangTree::Vertex subgroup) && {
    unit_->job.gang = own_->name;
    Waiting waiting = waiting_members_of(*own_);
    std::erase_if(waiting.pods, [&](QueuedPod queued) {
      return !tree.is_within(tree.vertex_of(*queued.pod->constraints), subgroup);
    });
    append(unit_->pods, waiting.pods);
    if (own_->awaits_members()) unit_->rooms.push_back(own_->room_id);
    admit(*own_, {std::move(tree), subgroup}, waiting);
    finish();
  }

  // Fills the unit's job with the absent members that the gang needs besides its waiting pods.
  void build_for_absent_members() && {
    const Waiting waiting = waiting_members_of(*own_);
    append(unit_->pods, waiting.pods);
    admit(*own_, need_of(*own_), waiting);
    auto& required = unit_->job.required;
    const auto exists = [](const JobMember& member) { return !is_an_absent_member(member.id); };
    required.erase(std::ranges::remove_if(required, exists).begin(), required.end());
    finish();
  }

 private:
  struct Waiting {
    std::vector<QueuedPod> pods;  // In QueueOrder.
    std::string held;             // The name of a member that cannot be scheduled, if there is one.
  };

  Waiting waiting_members_of(const Gang& gang) const {
    Waiting waiting;
    for (const auto& [id, member] : gang.members) {
      if (member.state != GangTracker::State::kWaiting) continue;
      const Pod* pod = deps_->queue->find(id);
      if (own_refusal(*deps_, *pod)) {
        waiting.held = pod->name;
      } else {
        waiting.pods.push_back({id, pod});
      }
    }
    std::ranges::sort(waiting.pods, QueueOrder());
    return waiting;
  }

  static GangNeed need_of(const Gang& gang) {
    const bool counts_placed = gang.start || gang.spec().policy != MatchPolicy::kOnlyWaiting;
    GangNeed need{counts_placed ? gang.placed_tree : GangTree(gang.spec())};
    if (gang.start) need.tree.need_more(gang.members_needed);
    return need;
  }

  void add(const Gang& gang) {
    const Waiting waiting = waiting_members_of(gang);
    const std::string& problem = gang.rules.problem;
    unit_->is_half_started |= gang.start || (gang.awaits_members() && gang.placed > 0);
    if (problem.empty() &&
        (gang.members_needed == 0 || (gang.has_started && waiting.pods.empty()))) {
      return;
    }
    append(unit_->pods, waiting.pods);
    if (gang.awaits_members()) unit_->rooms.push_back(gang.room_id);
    if (problem.empty()) {
      admit(gang, need_of(gang), waiting);
    } else {
      refuse(gang, problem);
    }
  }

  std::optional<Pod> any_member_of(const Gang& gang, const Waiting& waiting) const {
    if (!waiting.pods.empty()) return *waiting.pods.front().pod;
    for (const auto& [id, member] : gang.members) {
      if (member.is_placed()) return deps_->cache->as_pending(id);
    }
    return std::nullopt;
  }

  // Picks the members that the gang needs, and refuses the unit if it has too few.
  void admit(const Gang& gang, GangNeed need, const Waiting& waiting) {
    MemberChoice choice(gang, std::move(need));
    for (const QueuedPod& queued : waiting.pods) choice.add(member_of(*deps_, queued));
    const auto like = gang.awaits_members() ? any_member_of(gang, waiting) : std::nullopt;
    if (like) {
      if (!unit_->absent_pods) unit_->absent_pods = std::make_shared<std::deque<Pod>>();
      choice.add(absent_members_of(*deps_, gang, *like, *unit_->absent_pods),
                 deps_->quota->queue_of(*like->constraints));
    }
    const std::optional<std::string> shortfall = std::move(choice).add_to(unit_->job);
    if (!shortfall) return;
    refuse(gang, waiting.held.empty()
                     ? *shortfall
                     : fmt::format("{} The pod {} cannot be scheduled: see its own status.",
                                   *shortfall, in_quotes(waiting.held)));
  }

  // Refuses the whole unit because `gang` is not ready. The first cause is the one that is
  // reported.
  void refuse(const Gang& gang, const std::string& cause) {
    if (unit_->refusal) return;
    Refusal refusal =
        Refusal::of(Reason::kGangIncomplete,
                    fmt::format("The gang {} is not ready. {}", in_quotes(gang.name), cause));
    const std::optional<Millis> timeout = gang.spec().timeout;
    if (gang.rules.has_gated_pods) {
      refusal.message += " Some of its pods have scheduling gates.";
    } else if (timeout && own_->waiting_since) {
      const Millis deadline = *own_->waiting_since + *timeout;
      if (*deps_->now < deadline) {
        unit_->times_out_at = deadline;
      } else {
        refusal.reason = Reason::kGangTimedOut;
        refusal.message += fmt::format(" Its timeout of {} s has passed.", timeout->count() / 1000);
      }
    }
    unit_->refusal = std::move(refusal);
  }

  void finish() {
    unit_->is_a_gang = true;
    std::ranges::stable_sort(unit_->job.required, std::greater(), [](const JobMember& member) {
      const Request& request = member.pod->request;
      return std::tuple<MilliGpu, const Request&, int>(request.total_gpu(), request,
                                                       -member.pod->constraints->rank.value_or(0));
    });
    add_placement_rules();
  }

  void add_placement_rules() {
    if (const auto problem = add_topology(*deps_, *deps_->cache, group_, unit_->job)) {
      refuse(*own_, *problem);
    }
  }

  const GangAdmission::Dependencies* deps_;
  const Gang* own_;
  std::vector<const Gang*> group_;
  SchedulingUnit* unit_;
};

}  // namespace

SchedulingUnit GangAdmission::unit_of(PodId id) const {
  SchedulingUnit unit = members_for({id, deps_.queue->find(id)});
  if (!unit.refusal) unit.refusal = refusal_as_non_preemptible(deps_, unit.job);
  const auto& reservation = deps_.queue->find(id)->constraints->scheduling->reservation;
  if (!unit.refusal && reservation && reservation->begins > *deps_.now) {
    unit.refusal = Refusal::of(Reason::kBeginsLater, "Its start time is still to come.");
    unit.times_out_at = reservation->begins;
  }
  return unit;
}

SchedulingUnit GangAdmission::members_for(QueuedPod queued) const {
  SchedulingUnit unit;
  unit.refusal = own_refusal(deps_, *queued.pod);
  const std::string& name = queued.pod->constraints->scheduling->gang;
  const Gang* gang = unit.refusal || name.empty() ? nullptr : deps_.gangs->find(name);
  if (gang != nullptr && (gang->members_needed > 0 || !gang->rules.problem.empty())) {
    GangUnitBuilder(deps_, *gang, unit).build_for_gang();
    return unit;
  }
  if (gang != nullptr && !gang->spec().subgroups.empty() && gang->placed_tree.is_complete()) {
    GangTree tree = gang->placed_tree;
    if (const auto subgroup = tree.incomplete_around(tree.vertex_of(*queued.pod->constraints))) {
      GangUnitBuilder(deps_, *gang, unit).build_for_subgroup(std::move(tree), *subgroup);
      return unit;
    }
  }
  unit.pods = {queued};
  unit.job.required.push_back(member_of(deps_, queued));
  unit.is_a_migration = is_migration_reservation(*queued.pod->constraints) ||
                        std::ranges::any_of(unit.job.first().reservations, [this](BookingRef one) {
                          return is_migration_reservation(*deps_.cache->constraints_of(one.pod));
                        });
  if (gang != nullptr) {
    GangUnitBuilder(deps_, *gang, unit).build_for_single_pod();
  } else {
    add_topology(deps_, *deps_.cache, {}, unit.job);
  }
  return unit;
}

SchedulingUnit GangAdmission::absent_unit_of(const Gang& gang) const {
  SchedulingUnit unit;
  GangUnitBuilder(deps_, gang, unit).build_for_absent_members();
  return unit;
}

const Gang* GangAdmission::gang_of(const SchedulingUnit& unit) const {
  return unit.is_a_gang ? deps_.gangs->find(unit.pods.front().pod->constraints->scheduling->gang)
                        : nullptr;
}

bool GangAdmission::is_too_large(const Job& job) const {
  const Quota& quota = *deps_.quota;
  return !could_ever_fit(deps_, job) ||
         (quota.is_enabled() && !quota.is_below_limits(job.first().queue, job.cost(deps_)));
}

std::optional<Millis> GangAdmission::starts_one_by_one_at(const SchedulingUnit& unit) const {
  const Gang* gang = gang_of(unit);
  if (gang == nullptr || !gang->spec().may_start_in_part || gang->rules.has_gated_pods ||
      !gang->rules.problem.empty() || gang->start || gang->recovery ||
      gang->was_evicted_for_a_loss) {
    return std::nullopt;
  }
  if (unit.refusal ? waits_for_capacity(unit.refusal->reason) : !is_too_large(unit.job)) {
    return std::nullopt;
  }
  return *gang->last_arrival + gang->spec().timeout.value_or(GangTracker::kDefaultTimeout);
}

bool GangAdmission::has_unreachable_minimum_resources(const SchedulingUnit& unit) const {
  const Gang* gang = gang_of(unit);
  return gang != nullptr && gang->guesses_staged_pods() && !unit.refusal && is_too_large(unit.job);
}

std::vector<GangStart> GangAdmission::start_marks_for(const SchedulingUnit& unit,
                                                      const Assignments& assignments) const {
  const std::string& name = unit.job.first_waiting().pod->constraints->scheduling->gang;
  const Gang* own = name.empty() ? nullptr : deps_.gangs->find(name);
  if (own == nullptr || (!unit.is_a_gang && !joins_open_start(*own))) return {};
  const auto constraints_of = [&assignments](std::size_t assignment) -> const PodConstraints& {
    return *assignments[assignment % assignments.size()].member->pod->constraints;
  };
  std::map<std::string_view, int> sizes;
  for (std::size_t assignment = 0; assignment < assignments.size(); ++assignment) {
    ++sizes[constraints_of(assignment).scheduling->gang];
  }
  const std::string fresh_id = fmt::format("{}@{}", constraints_of(0).uid, deps_.now->count());
  // When a start is continued, earlier binds of it may be in flight, and may yet fail.
  std::vector<std::string> in_flight;
  for (const Gang* gang : own->start ? deps_.gangs->group_of(*own) : std::vector<const Gang*>()) {
    for (const auto& [id, member] : gang->members) {
      if (member.state == GangTracker::State::kAssumed && in_flight.size() < kMembersNamed) {
        in_flight.push_back(member.constraints->uid);
      }
    }
  }
  std::vector<GangStart> marks;
  for (std::size_t assignment = 0; assignment < assignments.size(); ++assignment) {
    const Gang& gang = *deps_.gangs->find(constraints_of(assignment).scheduling->gang);
    marks.push_back(gang.start ? GangStart{gang.start->id, gang.start->size}
                               : GangStart{fresh_id, sizes[gang.name]});
    for (std::size_t ahead = 1; ahead < std::min(assignments.size(), kMembersNamed + 1); ++ahead) {
      marks.back().next.push_back(constraints_of(assignment + ahead).uid);
    }
    append(marks.back().next, in_flight);
    // Without roles or subgroups, any member can stand in for any other.
    marks.back().is_spare = !unit.is_a_gang && !gang.placed_tree.is_flat();
  }
  return marks;
}

}  // namespace kerf
