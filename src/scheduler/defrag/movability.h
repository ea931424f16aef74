#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "scheduler/planning_context.h"

namespace kerf {

// Why defragmentation may not move a pod. Where several reasons apply, the first is reported.
enum class ImmovableReason : std::uint8_t {
  kOutOfScope,
  kNoController,
  kForbidden,
  kNoConsent,
  kOtherScheduler,
  kClaims,
  kSeveralParts,
  kUnsettled,
  kInCooldown,
  kGang,
  kBudget,
  kQuota,
};

// A clause that follows "Not moved, because".
std::string_view describe(ImmovableReason reason);

// Which running pods defragmentation may move.
struct MovabilityRules {
  std::string name_space;  // Only pods of this namespace may move. Empty means any.
  // Treats pods as movable without their consent, for a plan that only shows what could be gained.
  // A pod that forbids a move still stays.
  bool assumes_movable = false;
  // Whether a pod may move to another GPU model. Otherwise it keeps its model even if it requested
  // none, since it may depend on it.
  bool changes_models = false;
  Millis cooldown{86'400'000};  // How long a pod stays after it has been moved.
  // Pods from this id on are placed only in the engine, and not yet in the cluster.
  PodId first_unplaced = Booking::kUnknownPods;
  // The controller_key()s of the controllers whose pods recently failed to move.
  std::set<std::string> controllers_in_cooldown;
};

// Returns "namespace/kind/name".
std::string controller_key(const std::string& name_space, const ControllerRef& controller);

enum class Moving : std::uint8_t { kAlone, kWithItsGang };

// Whether all members of the gang may be evicted at once, provided that each of them may move. That
// interrupts the job, so it is never done to a service.
bool can_move_whole(const PlanningContext& planning, const GangTracker::Gang& gang);

// Absent if the pod may be moved. With kWithItsGang, the gang itself is not judged. REQUIRES:
// booking.is_a_pod(), and the quota and the gangs are up to date.
std::optional<ImmovableReason> why_immovable(const PlanningContext& planning,
                                             const MovabilityRules& rules, NodeId node,
                                             const Booking& booking,
                                             Moving moving = Moving::kAlone);

}  // namespace kerf
