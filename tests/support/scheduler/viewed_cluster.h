#pragma once

#include <string>
#include <vector>

#include "k8s/informers/cluster_view.h"
#include "scheduler/engine.h"
#include "support/manual_api.h"

namespace kerf::test {

// An Engine behind the live scheduler's ClusterView, with a clock and no API server.
class ViewedCluster {
 public:
  explicit ViewedCluster(const std::vector<std::string>& objects = {});

  // Each of these changes the cluster and returns the actions that follow, as "POD NODE:GPUS" and
  // "POD waits: WHY".
  std::vector<std::string> apply(const std::string& object);
  std::vector<std::string> remove_pod(const std::string& uid);
  std::vector<std::string> remove_object(const std::string& object);
  std::vector<std::string> set_claims_served(bool is_served);

  const Engine& engine() const { return engine_; }

 private:
  std::vector<std::string> step();

  ManualApi api_;
  ClusterView view_{api_};
  Engine engine_{{.policy = "best-fit", .count_nodes = true}};
};

// Passes the object of a YAML manifest to `view`, as an informer would.
void ShowTo(ClusterView& view, const std::string& manifest);

// Returns the manifest of a pod whose UID is its name. The other arguments are the insides of YAML
// maps.
std::string PodManifest(const std::string& scheduler, const std::string& name,
                        const std::string& spec, const std::string& metadata = "",
                        const std::string& status = "");

}  // namespace kerf::test
