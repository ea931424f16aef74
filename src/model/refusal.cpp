#include "model/refusal.h"

#include <vector>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

std::string describe(FilterFailure filter_failure, const std::string& resource) {
  switch (filter_failure) {
    case FilterFailure::kTaint:
      return "cordoned or with a taint that it does not tolerate";
    case FilterFailure::kNodeAffinity:
      return "outside its node selector or affinity";
    case FilterFailure::kNodeFeature:
      return "whose kubelet lacks a feature that it needs";
    case FilterFailure::kNoSuchGpu:
      return "without such GPUs";
    case FilterFailure::kGpu:
      return "short of free GPU";
    case FilterFailure::kClaimElsewhere:
      return "that cannot reach the devices already allocated to its claim";
    case FilterFailure::kNoSuchDevice:
      return "without the devices that it claims";
    case FilterFailure::kDevice:
      return "short of free devices for its claims";
    case FilterFailure::kCpu:
      return "short of CPU";
    case FilterFailure::kMemory:
      return "short of memory";
    case FilterFailure::kOverbooked:
      return "overbooked";
    case FilterFailure::kPodSlots:
      return "at the limit of pods";
    case FilterFailure::kResource:
      return "short of " + resource;
    case FilterFailure::kHostPort:
      return "with its host port in use";
    case FilterFailure::kDiskInUse:
      return "with its disk in use";
    case FilterFailure::kVolumeElsewhere:
      return "that cannot reach its volume";
    case FilterFailure::kNoVolume:
      return "with no volume available for its claim";
    case FilterFailure::kAttachLimit:
      return "at the limit of attached volumes";
    case FilterFailure::kSpread:
      return "violating its topology spread constraints";
    case FilterFailure::kPodAffinity:
      return "not matching its pod affinity";
    case FilterFailure::kPodAntiAffinity:
      return "not matching its pod anti-affinity";
    case FilterFailure::kHighLoad:
      return "under too much measured load";
    case FilterFailure::kNominatedPod:
      return "where it would violate the constraints of a nominated pod or a reservation";
    case FilterFailure::kMaintenance:
      return "in maintenance, or due for it before the pod would end";
    case FilterFailure::kHeld:
      return "still starting, or kept for a gang whose other nodes are";
    case FilterFailure::kKubelet:
      return "whose kubelet does not advertise its free GPUs yet";
    case FilterFailure::kExistingPodsAntiAffinity:
      break;
  }
  return "ruled out by the anti-affinity of existing pods";
}

std::string explain(const Refusal& refusal, const Request& request) {
  std::string text = refusal.message.empty() ? explain(refusal.reason, request) : refusal.message;
  std::size_t total = 0;
  std::vector<std::string> counts;
  for (const auto& [filter_failure, count] : refusal.nodes) {
    total += count;
    counts.push_back(fmt::format("{} {}", count, describe(filter_failure, refusal.resource)));
  }
  if (total > 0) {
    text += fmt::format(" Of {}: {}.", count_of(total, "node"), fmt::join(counts, ", "));
  }
  if (!refusal.budget.empty()) {
    text += fmt::format(" Preemption is blocked by the disruption budget {}.",
                        in_quotes(refusal.budget));
  }
  if (refusal.min_run_time) {
    text +=
        fmt::format(" The pods that it could preempt have not run for their minRunTime of {} s.",
                    refusal.min_run_time->count() / 1000);
  }
  return text;
}

}  // namespace kerf
