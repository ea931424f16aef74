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
  std::optional<Sample> sample;  // It takes two looks to have one.
};

struct PodReading {
  std::shared_ptr<const MeteredPod> pod;
  std::optional<Sample> sample;
  std::vector<ContainerReading> containers;  // Those that run.
};

struct Readings {
  std::optional<Sample> node;
  std::vector<PodReading> pods;  // Those without a cgroup too.

  std::vector<std::pair<Subject, Sample>> by_subject() const;
};

// Samples the node, its pods and their containers.
class PodMeter {
 public:
  PodMeter(const Cgroups& cgroups, std::string proc);

  // Over the time since the last call. Without `gpu_processes`, the use of GPUs is unknown.
  Readings read(const MeteredPods& pods,
                const std::optional<std::vector<GpuProcess>>& gpu_processes);

  // Absent until it runs.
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
  std::map<std::string, std::string> container_cgroups_;  // By id.
  std::map<std::string, Counters> last_;                  // By cgroup; "" is the node.
  // Counters take two descriptors for each CPU, so the pods have them in turn.
  std::unique_ptr<PerfRatio> node_perf_;
  std::unique_ptr<PerfRatio> pod_perf_;
  std::string perf_uid_;
};

}  // namespace kerf
