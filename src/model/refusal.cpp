#include "model/refusal.h"

#include <vector>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

std::string describe(Obstacle obstacle, const std::string& resource) {
  switch (obstacle) {
    case Obstacle::kTaint:
      return "cordoned or with a taint that it does not tolerate";
    case Obstacle::kNodeAffinity:
      return "outside its node selector or affinity";
    case Obstacle::kNodeFeature:
      return "whose kubelet lacks a feature that it needs";
    case Obstacle::kNoSuchGpu:
      return "without such GPUs";
    case Obstacle::kGpu:
      return "short of free GPU";
    case Obstacle::kClaimElsewhere:
      return "out of reach of the devices that its claim already has";
    case Obstacle::kNoSuchDevice:
      return "without the devices that it claims";
    case Obstacle::kDevice:
      return "short of free devices for its claims";
    case Obstacle::kCpu:
      return "short of CPU";
    case Obstacle::kMemory:
      return "short of memory";
    case Obstacle::kOverbooked:
      return "overbooked";
    case Obstacle::kPodSlots:
      return "at the limit of pods";
    case Obstacle::kResource:
      return "short of " + resource;
    case Obstacle::kHostPort:
      return "with its host port in use";
    case Obstacle::kDiskInUse:
      return "with its disk in use";
    case Obstacle::kVolumeElsewhere:
      return "out of its volume's reach";
    case Obstacle::kNoVolume:
      return "with no volume to be had for its claim";
    case Obstacle::kAttachLimit:
      return "at the limit of attached volumes";
    case Obstacle::kSpread:
      return "against its topology spread";
    case Obstacle::kPodAffinity:
      return "away from the pods that it must be near";
    case Obstacle::kPodAntiAffinity:
      return "near a pod that it must avoid";
    case Obstacle::kHot:
      return "under too much measured load";
    case Obstacle::kNominatedPod:
      return "against the constraints of a pod for which room is kept";
    case Obstacle::kKubelet:
      return "whose kubelet does not advertise its free GPUs yet";
    case Obstacle::kRepelled:
      break;
  }
  return "near a pod that must avoid it";
}

std::string explain(const Refusal& refusal, const Request& request) {
  std::string text = refusal.words.empty() ? explain(refusal.reason, request) : refusal.words;
  std::size_t total = 0;
  std::vector<std::string> counts;
  for (const auto& [obstacle, count] : refusal.nodes) {
    total += count;
    counts.push_back(fmt::format("{} {}", count, describe(obstacle, refusal.resource)));
  }
  if (total > 0) {
    text += fmt::format(" Of {}: {}.", count_of(total, "node"), fmt::join(counts, ", "));
  }
  if (!refusal.budget.empty()) {
    text += fmt::format(" It would preempt, but for the disruption budget {}.",
                        in_quotes(refusal.budget));
  }
  return text;
}

}  // namespace kerf
