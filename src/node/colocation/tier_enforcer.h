#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "node/colocation/options.h"
#include "node/usage/pod_meter.h"

namespace kerf {

// Makes mid-tier and batch pods yield to production pods. It writes their containers' limits to
// cgroups, throttles batch pods when other pods need the CPU, and chooses victims to evict before
// the node runs out of memory.
class TierEnforcer {
 public:
  TierEnforcer(const ColocationOptions& options, const Cgroups& cgroups, PodMeter& meter)
      : options_(&options), cgroups_(&cgroups), meter_(&meter) {}

  // Updates the cgroups, and returns the UIDs of the pods to evict. Call this every second.
  std::vector<std::string> enforce(const MeteredPods& pods, Load allocatable);

 private:
  // A running container of a mid-tier or batch pod.
  struct TierContainer {
    const MeteredPod* pod = nullptr;
    const MeteredContainer* container = nullptr;
    std::string cgroup;
  };

  void limit(const TierContainer& target, std::optional<MilliCpu> share);
  void throttle(std::span<const TierContainer> batch, const Counters& node, Load allocatable);
  std::vector<std::string> choose_victims(std::span<const TierContainer> containers,
                                          const NodeCounters& node);

  const ColocationOptions* options_;
  const Cgroups* cgroups_;
  PodMeter* meter_;
  std::map<std::string, Counters> last_;        // The previous counters by cgroup; "" is the node.
  std::map<std::string, Millis> victim_since_;  // When each victim was first chosen, by UID.
  RecurringProblem problem_;
};

}  // namespace kerf
