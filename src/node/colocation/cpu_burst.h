#pragma once

#include <map>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/api.h"
#include "node/usage/pod_meter.h"

namespace kerf {

// Raises the CPU limit of a throttled container through an in-place pod resize, and lowers it again
// when the container calms down or the node runs short of CPU.
//
// A container's original limit, its base, is saved to a file before the limit is raised, so it
// survives a restart of the agent. If someone else changes the limit meanwhile, their value becomes
// the new base.
class CpuBurst {
 public:
  // `max_percent` caps a raised limit, as a percentage of the container's base.
  CpuBurst(Api& api, const Cgroups& cgroups, std::string state_path, int max_percent);

  // Raises and lowers limits. Call this once per sample.
  void act_on(const Readings& readings, Load allocatable);

 private:
  struct Burst {
    MilliCpu base;
    // The limit at the last sample, and the limit that was requested then. Any other limit was set
    // by someone else.
    MilliCpu seen;
    MilliCpu asked;
    int calm_samples = 0;  // Consecutive samples in which use was under 80% of the base.
  };
  // The node's CPU that is available for raising limits.
  struct Headroom {
    MilliCpu unused;        // Negative if the node is too busy for any raise.
    MilliCpu unrequested;   // Bounds Guaranteed pods, whose requests rise with their limits.
    bool is_short = false;  // The node is so busy that every limit returns to its base.
  };

  void load();
  bool save();
  MilliCpu limit_for(const MeteredPod& pod, const ContainerReading& reading, Burst& burst,
                     Headroom& room) const;
  void resize(const MeteredPod& pod, const MeteredContainer& container, MilliCpu limit);

  Api* api_;
  const Cgroups* cgroups_;
  std::string state_path_;
  int max_percent_;
  // The file is unreadable or of another version, so nothing is resized.
  bool is_state_unreadable_ = false;
  std::map<std::string, Burst> bursts_;  // By "UID/container".
  std::string saved_;                    // The file's current contents.
  RecurringProblem saving_;
  RecurringProblem resizing_;
};

}  // namespace kerf
