#pragma once

#include <map>
#include <string>

#include "support/scheduler/test_cluster.h"

namespace kerf::test {

// An Engine that is fed Kubernetes manifests, as the live scheduler's is.
class ManifestCluster {
 public:
  // The manifest of a node with 64 cores and 256 GiB besides `allocatable`. The arguments after the
  // name are the contents of YAML maps.
  static std::string NodeYaml(const std::string& name, const std::string& labels = "",
                              const std::string& allocatable = "", const std::string& spec = "");

  explicit ManifestCluster(const std::vector<std::string>& objects);

  // apply() and remove() return the resulting actions, as "POD NODE:GPUS" or "POD waits: WHY".
  std::vector<std::string> apply(const std::string& object);
  std::vector<std::string> remove(const std::string& pod);

  // Applies a pod, and returns the first resulting action without the pod's name.
  std::string submit(const std::string& name, const std::string& spec,
                     const std::string& metadata = "");

  const Engine& engine() const { return engine_; }
  const std::vector<VolumeChoice>& last_volumes() const { return last_volumes_; }

 private:
  std::vector<std::string> step(Event event);

  Engine engine_{{.policy = "best-fit", .count_nodes = true}};
  std::vector<Pod> pods_;  // Indexed by PodId.
  std::vector<VolumeChoice> last_volumes_;
};

// A pod spec's `containers`, with one container that has these limits.
std::string Limits(const std::string& limits);

}  // namespace kerf::test
