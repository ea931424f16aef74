// RayClusters, and the RayJobs and RayServices that create them.

#include <algorithm>
#include <functional>

#include "k8s/dialects/gang_codec.h"
#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

// Ray runs with whichever workers it has, so its gang is never worth waiting or evicting for ever.
WorkloadShape read_ray_cluster(const char* field, const Json& object) {
  const Json spec = *field == '\0' ? object["spec"] : object["spec"][field];
  WorkloadShape shape{.role_label = "ray.io/group",
                      .is_a_gang = true,
                      .may_start_in_part = true,
                      .survives_losses = true,
                      .is_winding_down = object["spec"]["suspend"].boolean()};
  if (!spec.exists()) return shape;
  shape.pod_sets.push_back({"headgroup", "headgroup", 1, 1, spec["headGroupSpec"]["template"]});
  const bool autoscales = spec["enableInTreeAutoscaling"].boolean();
  for (const Json& group : spec["workerGroupSpecs"].items()) {
    if (group["suspend"].boolean()) continue;
    const auto pods_of = [hosts =
                              std::int64_t{read_pod_count(group["numOfHosts"], 1)}](int replicas) {
      return static_cast<int>(std::min(hosts * replicas, kMaxGangSize + 1));
    };
    const int least = read_pod_count(group["minReplicas"], 0);
    int replicas = std::max(read_pod_count(group["replicas"], least), least);
    if (const Json most = group["maxReplicas"]; most.exists()) {
      replicas = static_cast<int>(std::min<std::int64_t>(replicas, most.integer(0, 1LL << 31)));
    }
    const std::string name = group["groupName"].text();
    shape.pod_sets.push_back({name, name, pods_of(replicas),
                              pods_of(autoscales ? std::min(least, replicas) : replicas),
                              group["template"]});
  }
  return shape;
}

}  // namespace

std::vector<WorkloadKind> ray_kinds() {
  return {{.api_version = "ray.io/v1",
           .kind = "RayCluster",
           .resource = "rayclusters",
           .read = std::bind_front(read_ray_cluster, ""),
           .is_a_service = true},
          {.api_version = "ray.io/v1",
           .kind = "RayJob",
           .resource = "rayjobs",
           .read = std::bind_front(read_ray_cluster, "rayClusterSpec"),
           .delegates = true},
          {.api_version = "ray.io/v1",
           .kind = "RayService",
           .resource = "rayservices",
           .read = std::bind_front(read_ray_cluster, "rayClusterConfig"),
           .delegates = true,
           .is_a_service = true}};
}

}  // namespace kerf
