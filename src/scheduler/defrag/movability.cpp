#include "scheduler/defrag/movability.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>

#include "scheduler/preemption/disruption_budgets.h"

namespace kerf {
namespace {

// Pods move one at a time, so one member above the minimum is enough for all members to move.
bool can_spare_one(const GangTracker::Gang& gang) {
  const GangSpec& spec = gang.spec();
  return gang.rules.problem.empty() && !gang.start && gang.placed > spec.minimum &&
         spec.policy != MatchPolicy::kOnlyWaiting && gang.placed_tree.is_flat() &&
         spec.group.empty() && spec.topology.empty() && !gang.has_member_groups;
}

}  // namespace

std::string_view describe(ImmovableReason reason) {
  constexpr std::array<std::string_view, 12> kWords = {
      "it is in another namespace",
      "no controller would create it again elsewhere",
      "it forbids a move",
      "it would lose work or local data, and lacks kerf.dev/movable=true",
      "it is another scheduler's",
      "it has a ResourceClaim, for which no room can be reserved",
      "its containers ask for GPUs in different ways",
      "it is starting or ending",
      "it was moved lately, or a move of its controller's failed",
      "its gang needs it where it is",
      "its disruption budget allows no eviction",
      "its queue lacks the quota to reserve a new place",
  };
  return kWords[static_cast<std::size_t>(reason)];
}

std::string controller_key(const std::string& name_space, const ControllerRef& controller) {
  return name_space + '/' + controller.kind + '/' + controller.name;
}

bool can_move_whole(const PlanningContext& planning, const GangTracker::Gang& gang) {
  // A reservation is open to any pod of a controller, so it cannot be kept for one segment.
  if (!gang.rules.problem.empty() || gang.start || gang.awaits_members() ||
      gang.has_member_groups || !gang.spec().group.empty()) {
    return false;
  }
  const Quota& quota = planning.quota();
  DisruptionBudgets budgets(planning.object_store());
  std::map<QueueId, Amounts> costs;
  for (const auto& [id, member] : gang.members) {
    const std::optional<NodeId> node = planning.ledger().find_node(member.node);
    const Booking* booking = node ? planning.ledger().find_booking(*node, id) : nullptr;
    if (booking == nullptr || member.constraints->scheduling->lifespan != Lifespan::kEnds ||
        !budgets.allows(*member.constraints)) {
      return false;
    }
    budgets.spend(*member.constraints);
    if (!quota.is_enabled()) continue;
    const QueueId queue = quota.queue_of(*booking);
    Amounts& total = costs.try_emplace(queue, quota.cost_model().zero()).first->second;
    std::ranges::transform(total, quota.cost_model().of(*node, *booking), total.begin(),
                           std::plus());
  }
  return std::ranges::none_of(costs, [&quota](const auto& cost) {
    return quota.blocker(cost.first, cost.second).has_value();
  });
}

std::optional<ImmovableReason> why_immovable(const PlanningContext& planning,
                                             const MovabilityRules& rules, NodeId node,
                                             const Booking& booking, Moving moving) {
  const PodConstraints& constraints = *booking.constraints;
  const SchedulingPolicy& scheduling = *constraints.scheduling;
  if (!rules.name_space.empty() && constraints.name_space != rules.name_space) {
    return ImmovableReason::kOutOfScope;
  }
  if (scheduling.controller.kind.empty() || scheduling.lifespan == Lifespan::kPartOfNode) {
    return ImmovableReason::kNoController;
  }
  if (scheduling.movable == false || scheduling.preemptibility != Preemptibility::kPreemptible ||
      planning.now() < scheduling.protected_until) {
    return ImmovableReason::kForbidden;
  }
  if (!scheduling.movable && !rules.assumes_movable) return ImmovableReason::kNoConsent;
  if (scheduling.other_scheduler && !rules.assumes_movable) return ImmovableReason::kOtherScheduler;
  if (!constraints.resource_claims.empty()) return ImmovableReason::kClaims;
  const Request& request = planning.request_of(booking.pod);
  if (!request.extras->more_parts.empty()) return ImmovableReason::kSeveralParts;
  if (booking.state != BookingState::kRunning || booking.pod >= rules.first_unplaced ||
      std::ssize(booking.gpus) != request.gpu.count) {
    return ImmovableReason::kUnsettled;
  }
  const bool was_moved = !planning.binding_record_of(booking.pod).moved_from.empty();
  if ((was_moved && planning.now() < booking.since + rules.cooldown) ||
      (!rules.controllers_in_cooldown.empty() &&
       rules.controllers_in_cooldown.contains(
           controller_key(constraints.name_space, scheduling.controller)))) {
    return ImmovableReason::kInCooldown;
  }
  const GangTracker::Gang* gang =
      scheduling.gang.empty() ? nullptr : planning.gangs().find(scheduling.gang);
  if (gang != nullptr && moving == Moving::kAlone && !can_spare_one(*gang)) {
    return ImmovableReason::kGang;
  }
  if (booking.counts_against_budgets() &&
      !DisruptionBudgets(planning.object_store()).allows(constraints)) {
    return ImmovableReason::kBudget;
  }
  const Quota& quota = planning.quota();
  if (!quota.is_enabled()) return std::nullopt;
  const bool may_start =
      quota.tree().membership_of(constraints).problem.empty() &&
      !quota.blocker(quota.queue_of(booking), quota.cost_model().of(node, booking));
  return may_start ? std::nullopt : std::optional(ImmovableReason::kQuota);
}

}  // namespace kerf
