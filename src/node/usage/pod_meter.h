#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "k8s/objects/metered_pod.h"
#include "node/usage/cgroups.h"
#include "node/usage/history.h"
#include "node/usage/perf_ratio.h"

namespace kerf {

using MeteredPods = std::vector<std::shared_ptr<const MeteredPod>>;

struct ContainerReading {
  const MeteredContainer* container = nullptr;
  std::string cgroup;
  std::optional<Sample> sample;  // Absent the first time, since a sample is a difference.
};

struct PodReading {
  std::shared_ptr<const MeteredPod> pod;
  std::optional<Sample> sample;
  std::vector<ContainerReading> containers;  // Only the running containers.
};

// The samples of one interval for the node, its pods and their containers.
struct Readings {
  std::optional<Sample> node;
  std::vector<PodReading> pods;  // Includes pods that have no cgroup.

  // Returns the samples in the form that History stores.
  std::vector<std::pair<Subject, Sample>> by_subject() const;
};

// Samples the use of the node, its pods and their containers, from /proc, cgroups, performance
// counters and the GPU driver's list of processes.
class PodMeter {
 public:
  PodMeter(const Cgroups& cgroups, std::string proc);

  // Returns the use since the last call. Without `gpu_processes`, the GPU metrics are absent.
  Readings read(const MeteredPods& pods,
                const std::optional<std::vector<GpuProcess>>& gpu_processes);

  // Returns the container's cgroup, or nullopt if the container has not started.
  std::optional<std::string> cgroup_of(const MeteredPod& pod, const MeteredContainer& container);
  bool has_perf_counters() const { return node_perf_ != nullptr; }

 private:
  const std::string* cgroup_of(const MeteredPod& pod);
  std::optional<Sample> sample_of(const std::string& cgroup,
                                  std::map<std::string, Counters>& now) const;
  void add_gpus(std::span<const GpuProcess> processes, Readings& readings) const;
  void add_cycles(Readings& readings);

  const Cgroups* cgroups_;
  std::string proc_;
  std::map<std::string, std::string> pod_cgroups_;  // By UID.
  std::optional<Millis> searched_at_;
  std::map<std::string, std::string> container_cgroups_;  // By container id.
  std::map<std::string, Counters> last_;  // The previous counters by cgroup; "" is the node.
  // A PerfRatio takes two descriptors per CPU, so only one pod is counted at a time, in rotation.
  std::unique_ptr<PerfRatio> node_perf_;
  std::unique_ptr<PerfRatio> pod_perf_;
  std::string perf_uid_;
};

}  // namespace kerf
