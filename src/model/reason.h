#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/request.h"

namespace kerf {

// Why a pod is not placed. "Host" means a node's CPU, memory and pod slots.
enum class Reason : std::uint8_t {
  kNoSuchModel,     // No node has a healthy GPU that the pod accepts.
  kTooLarge,        // No node could hold it, even when empty.
  kTainted,         // Only nodes that it does not tolerate could hold it.
  kGpuFull,         // The free GPU that it accepts adds up to less than it asks for.
  kHostFull,        // The free CPU, memory or pod slots add up to less than it asks for.
  kGpuFragmented,   // Enough GPU is free, but no node has it in large enough pieces.
  kGpuStranded,     // A node has the GPUs free, but not the host to go with them.
  kHostFragmented,  // Enough host is free, but not on one node.
  kUnsupported,     // It has a constraint that Kerf cannot judge.
  kInvalid,         // Its request makes no sense.
  kConstrained,     // There is room, but only on nodes that its constraints rule out.
  kVolumeNotReady,  // One of its claims is missing, unbound or taken, whatever the node.
  kMissedWebhook,   // It asks for GPUs in a way that the kubelet would not act on.
  kNoQueue,         // Its queue does not exist, is invalid, or is closed to it.
  kQueueAtLimit,
  kKeptForOthers,   // What is free is the guarantee of queues that do not lend.
  kGangIncomplete,  // Too few members exist, or one of them is held.
  kGangTimedOut,    // The same, for longer than its timeout.
  kGangTooLarge,    // The nodes could not hold its gang, even when empty.
  kGangLacksRoom,
  kPreempting,       // Pods are being evicted for it.
  kClaimNotReady,    // One of its ResourceClaims or their classes is missing or of no use to it.
  kAwaitingKubelet,  // Its room is free and kept for it, but the kubelet would not admit it yet.
};

// Reasons grouped by their remedy.
enum class ReasonKind : std::uint8_t {
  kNeverFits,    // Only another sort of node helps.
  kFull,         // More nodes help, or pods ending.
  kFragmented,   // Better packing could help too.
  kHeld,         // No node helps: the pod, its claim, gang, queue or kubelet has to change.
  kConstrained,  // A node that its constraints allow would help.
};

inline constexpr std::array<std::string_view, 5> kReasonKindNames = {
    "never_fits", "full", "fragmented", "held", "constrained"};

ReasonKind kind_of(Reason reason);

// Whether it waits for room or quota that other pods have.
bool waits_for_capacity(Reason reason);

// A sentence for the owner of a pod that asks for `request`.
std::string explain(Reason reason, const Request& request);

}  // namespace kerf
