#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "scheduler/planning_context.h"

namespace kerf {

// Why a pod stays where it is. The first that applies counts.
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

// Follows "Not moved, because".
std::string_view describe(ImmovableReason pin);

struct MovabilityRules {
  std::string name_space;  // Empty: any.
  // For a plan that only shows what could be won. A pod that forbids a move still stays.
  bool assumes_movable = false;
  // Otherwise a pod keeps its model, though it asked for none: it may need what it has.
  bool changes_models = false;
  Millis cooldown{86'400'000};  // After a move.
  // Pods from this id on have a node only in the engine, and not yet in the cluster.
  PodId first_unplaced = Booking::kUnknownPods;
  // As "namespace/kind/name": those whose pods lately failed to move.
  std::set<std::string> controllers_in_cooldown;
};

std::string controller_key(const std::string& name_space, const ControllerRef& controller);

// REQUIRES: booking.is_a_pod(), and the quota and the gangs are up to date.
std::optional<ImmovableReason> why_immovable(const PlanningContext& planning,
                                             const MovabilityRules& rules, NodeId node,
                                             const Booking& booking);

}  // namespace kerf
