#pragma once

#include <map>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/api.h"
#include "node/usage/pod_meter.h"

namespace kerf {

// Raises the CPU limit of a throttled container through in-place resize, and lowers it again.
//
// The limit that a container had is saved before it is raised, so a restart loses none. A limit
// that somebody else has changed meanwhile stands, and is the new base.
class CpuBurst {
 public:
  // `most_percent` is of a container's own limit.
  CpuBurst(Api& api, const Cgroups& cgroups, std::string state_path, int most_percent);

  // To be called with each sample.
  void act_on(const Readings& readings, Load allocatable);

 private:
  struct Burst {
    MilliCpu base;
    // The limits that are Kerf's doing: the one that it had seen, and the one that it asked for
    // then.
    MilliCpu seen;
    MilliCpu asked;
    int calm_samples = 0;
  };
  struct Room {
    MilliCpu unused;  // Below zero if the node is busy.
    MilliCpu unrequested;
    bool is_short = false;
  };

  void load();
  bool save();
  MilliCpu limit_for(const MeteredPod& pod, const ContainerReading& reading, Burst& burst,
                     Room& room) const;
  void resize(const MeteredPod& pod, const MeteredContainer& container, MilliCpu limit);

  Api* api_;
  const Cgroups* cgroups_;
  std::string state_path_;
  int most_percent_;
  bool is_state_foreign_ = false;
  std::map<std::string, Burst> bursts_;  // By "UID/container".
  std::string saved_;
  RecurringProblem saving_;
  RecurringProblem resizing_;
};

}  // namespace kerf
