#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/request.h"

namespace kerf {

// Why a pod is unschedulable. "Host" means a node's CPU, memory and pod slots.
enum class Reason : std::uint8_t {
  kNoSuchModel,     // No node has a healthy GPU that the pod accepts.
  kTooLarge,        // No node could hold the pod, even when empty.
  kTainted,         // Only nodes with taints that the pod does not tolerate could hold it.
  kGpuFull,         // The free GPUs that the pod accepts add up to less than it requests.
  kHostFull,        // The free CPU, memory or pod slots add up to less than the pod requests.
  kGpuFragmented,   // Enough GPU is free, but no node has it in large enough pieces.
  kGpuStranded,     // A node has the GPUs free, but not the host resources to go with them.
  kHostFragmented,  // Enough host resources are free, but not on one node.
  kUnsupported,     // The pod has a constraint that Kerf cannot evaluate.
  kInvalid,         // The pod's request is invalid.
  kConstrained,     // There is room, but only on nodes that the pod's constraints rule out.
  kVolumeNotReady,  // A PersistentVolumeClaim is missing, unbound or in use, whatever the node.
  kMissedWebhook,   // The pod requests GPUs in a way that the kubelet would not act on.
  kNoQueue,         // The pod's queue does not exist, is invalid, or is closed to its namespace.
  kQueueAtLimit,
  kGuaranteedToOthers,  // All that is free is guaranteed to queues that do not lend.
  kGangIncomplete,      // Too few members of the gang exist, or one of them has a Hold.
  kGangTimedOut,        // The gang has been incomplete for longer than its timeout.
  kGangTooLarge,        // The nodes could not hold the gang, even when empty.
  kGangLacksRoom,
  kPreempting,       // The pod is nominated, and waits for its victims to end.
  kClaimNotReady,    // A ResourceClaim or its DeviceClass is missing, or the pod cannot use it.
  kAwaitingKubelet,  // The pod is nominated for free room, but the kubelet would not admit it yet.
  kRunTimeTooLong,   // The pod declares a run time above its queue's maximum.
  kBeginsLater,      // The reservation has a start time that is still to come.
};

// Reasons grouped by their remedy.
enum class ReasonKind : std::uint8_t {
  kNeverFits,    // Only a different kind of node would help.
  kFull,         // More nodes would help, and so would pods ending.
  kFragmented,   // Better packing could help too.
  kHeld,         // No node would help: the pod, its claim, gang, queue or kubelet has to change.
  kConstrained,  // A node that the pod's constraints allow would help.
};

inline constexpr std::array<std::string_view, 5> kReasonKindNames = {
    "never_fits", "full", "fragmented", "held", "constrained"};

ReasonKind kind_of(Reason reason);

// Whether the pod waits for room or quota that other pods hold.
bool waits_for_capacity(Reason reason);

// A sentence for the owner of a pod with this request.
std::string explain(Reason reason, const Request& request);

}  // namespace kerf
