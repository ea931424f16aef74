#pragma once

#include <map>
#include <string>

#include "support/scheduler/test_cluster.h"

namespace kerf::test {

// An Engine that is told Kubernetes manifests, as the live scheduler is.
class ManifestCluster {
 public:
  // A node has 64 cores and 256 GiB besides `allocatable`. All arguments are the insides of YAML
  // maps.
  static std::string NodeYaml(const std::string& name, const std::string& labels = "",
                              const std::string& allocatable = "", const std::string& spec = "");

  explicit ManifestCluster(const std::vector<std::string>& objects);

  // Each returns the actions that follow, as "POD NODE:GPUS" and "POD waits: WHY".
  std::vector<std::string> apply(const std::string& object);
  std::vector<std::string> remove(const std::string& pod);

  // Applies a pod, and returns its own action without its name.
  std::string submit(const std::string& name, const std::string& spec,
                     const std::string& metadata = "");

  const Engine& engine() const { return engine_; }
  const std::vector<VolumeChoice>& last_volumes() const { return last_volumes_; }

 private:
  std::vector<std::string> step(Event event);

  Engine engine_{{.policy = "best-fit", .count_nodes = true}};
  std::vector<Pod> pods_;  // By id.
  std::vector<VolumeChoice> last_volumes_;
};

// A spec's `containers`, with one that has these limits.
std::string Limits(const std::string& limits);

}  // namespace kerf::test
