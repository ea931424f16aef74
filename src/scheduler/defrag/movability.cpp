#include "scheduler/defrag/movability.h"

#include <array>
#include <cstddef>

#include "scheduler/preemption/disruption_budgets.h"

namespace kerf {
namespace {

// Pods move one at a time, so one member to spare is enough for all.
bool can_spare_one(const Gangs::Gang& gang) {
  const GangRules& rules = gang.rules;
  return gang.problem.empty() && !gang.start && gang.placed > rules.size &&
         rules.policy != MatchPolicy::kOnlyWaiting && rules.size_by_role.empty() &&
         rules.group.empty() && rules.required_level.empty() && rules.preferred_level.empty() &&
         !rules.one_model;
}

bool has_no_budget_left(const Catalog& catalog, const Traits& pod) {
  Budgets budgets(catalog);
  budgets.spend(pod);
  return budgets.broken_for(pod) != nullptr;
}

}  // namespace

std::string_view describe(Pin pin) {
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
  return kWords[static_cast<std::size_t>(pin)];
}

std::string controller_key(const std::string& name_space, const Controller& controller) {
  return name_space + '/' + controller.kind + '/' + controller.name;
}

std::optional<Pin> pin_of(const Books& books, const MobilityRules& rules, NodeId node,
                          const Booking& booking) {
  const Traits& traits = *booking.traits;
  const Tenancy& tenancy = *traits.tenancy;
  if (!rules.name_space.empty() && traits.name_space != rules.name_space) return Pin::kOutOfScope;
  if (tenancy.controller.kind.empty() || tenancy.lifespan == Lifespan::kPartOfNode) {
    return Pin::kNoController;
  }
  if (tenancy.consent_to_move == false || books.now < tenancy.protected_until) {
    return Pin::kForbidden;
  }
  if (!tenancy.consent_to_move && !rules.assumes_consent) return Pin::kNoConsent;
  if (tenancy.foreign && !rules.assumes_consent) return Pin::kOtherScheduler;
  if (!traits.device_claims.empty()) return Pin::kClaims;
  const Request& request = books.residents.request_of(booking.pod);
  if (!request.extras->more_parts.empty()) return Pin::kSeveralParts;
  if (booking.tenure != Tenure::kRunning || booking.pod >= rules.first_unplaced ||
      std::ssize(booking.gpus) != request.gpu.count) {
    return Pin::kUnsettled;
  }
  const bool was_moved = !books.residents.admission_of(booking.pod).moved_from.empty();
  if ((was_moved && books.now < booking.since + rules.rest) ||
      (!rules.resting_controllers.empty() &&
       rules.resting_controllers.contains(controller_key(traits.name_space, tenancy.controller)))) {
    return Pin::kResting;
  }
  const Gangs::Gang* gang = tenancy.gang.empty() ? nullptr : books.gangs.find(tenancy.gang);
  if (gang != nullptr && !can_spare_one(*gang)) return Pin::kGang;
  if (booking.counts_against_budgets() && has_no_budget_left(books.catalog, traits)) {
    return Pin::kBudget;
  }
  const Quota& quota = books.quota;
  if (!quota.is_on()) return std::nullopt;
  const bool may_start = quota.tree().membership_of(traits).problem.empty() &&
                         !quota.blocker(quota.queue_of(booking), quota.measure().of(node, booking));
  return may_start ? std::nullopt : std::optional(Pin::kQuota);
}

}  // namespace kerf
