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

// Makes the tiers give way. It holds their containers to their limits, throttles batch as others
// need the CPU, and names pods to evict before memory runs out.
class TierEnforcer {
 public:
  TierEnforcer(const ColocationOptions& options, const Cgroups& cgroups, PodMeter& meter)
      : options_(&options), cgroups_(&cgroups), meter_(&meter) {}

  // To be called every second. Returns the UIDs of the pods to evict.
  std::vector<std::string> guard(const MeteredPods& pods, Load allocatable);

 private:
  struct Tenant {
    const MeteredPod* pod = nullptr;
    const MeteredContainer* container = nullptr;
    std::string cgroup;
  };

  void limit(const Tenant& tenant, std::optional<MilliCpu> share);
  void throttle(std::span<const Tenant> batch, const Counters& node, Load allocatable);
  std::vector<std::string> choose_victims(std::span<const Tenant> tenants,
                                          const NodeCounters& node);

  const ColocationOptions* options_;
  const Cgroups* cgroups_;
  PodMeter* meter_;
  std::map<std::string, Counters> last_;       // By cgroup; "" is the node.
  std::map<std::string, Millis> named_since_;  // By UID.
  RecurringProblem problem_;
};

}  // namespace kerf
