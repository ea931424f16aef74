#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "model/reason.h"

namespace kerf {

// The filter that a node fails for a pod. Where several fail, only the first is counted.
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
  kMaintenance,
  kHeld,
};

// A phrase that follows a number of nodes, as in "3 short of CPU". `resource` is used for
// kResource.
std::string describe(FilterFailure filter_failure, const std::string& resource);

// Why a pod is unschedulable, with the details for its message. It corresponds to kube-scheduler's
// FitError.
struct Refusal {
  Reason reason = Reason::kTooLarge;
  // How many nodes fail each filter. Empty unless EngineOptions::count_nodes is set.
  std::map<FilterFailure, std::size_t> nodes;
  // If set, it replaces the sentence that `reason` and the request would give.
  std::string message;
  std::string resource;  // The resource that FilterFailure::kResource refers to.
  std::string budget;    // The disruption budget that keeps the pod from preempting, if any.
  std::string nominated_node;
  // The minimum run time that keeps the pod from preempting, if that is to blame.
  std::optional<Millis> min_run_time;

  static Refusal of(Reason reason, std::string words) { return {reason, {}, std::move(words)}; }

  bool operator==(const Refusal&) const = default;
};

// The message for the pod's owner: a sentence, followed by how many nodes fail each filter.
std::string explain(const Refusal& refusal, const Request& request);

}  // namespace kerf
