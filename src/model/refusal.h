#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "model/reason.h"

namespace kerf {

// What keeps a pod off one node. The first that applies counts.
enum class FilterFailure : std::uint8_t {
  kTaint,
  kNodeAffinity,
  kNodeFeature,
  kNoSuchGpu,
  kGpu,
  kClaimElsewhere,
  kNoSuchDevice,
  kDevice,
  kCpu,
  kMemory,
  kOverbooked,
  kPodSlots,
  kResource,
  kHostPort,
  kDiskInUse,
  kVolumeElsewhere,
  kNoVolume,
  kAttachLimit,
  kSpread,
  kPodAffinity,
  kPodAntiAffinity,
  kExistingPodsAntiAffinity,
  kHighLoad,
  kNominatedPod,
  kKubelet,
};

// Follows a number of nodes. `resource` is that of kResource.
std::string describe(FilterFailure filter_failure, const std::string& resource);

// Why a pod is not placed.
struct Refusal {
  Reason reason = Reason::kTooLarge;
  std::map<FilterFailure, std::size_t> nodes;  // Empty unless the engine was asked to count them.
  std::string message;   // All there is to say, where the reason and the request do not tell it.
  std::string resource;  // Of Obstacle::kResource.
  std::string budget;    // A disruption budget, but for which it would preempt.
  std::string nominated_node;

  static Refusal of(Reason reason, std::string words) { return {reason, {}, std::move(words)}; }

  bool operator==(const Refusal&) const = default;
};

// For the pod's owner: a sentence, then how many nodes have each obstacle.
std::string explain(const Refusal& refusal, const Request& request);

}  // namespace kerf
