// Deployments, ReplicaSets and StatefulSets. Their pods are a gang only if someone asks for one.

#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

WorkloadShape read_replicas(const Json& object) {
  const int replicas = read_pod_count(object["spec"]["replicas"], 1);
  return {.pod_sets = {{.count = replicas, .pod_template = object["spec"]["template"]}},
          .pod_count = PodCount{replicas, replicas}};
}

// By default, each pod is created once the one before it is ready.
WorkloadShape read_stateful_set(const Json& object) {
  WorkloadShape shape = read_replicas(object);
  shape.pod_sets.front().is_staged = object["spec"]["podManagementPolicy"].text() != "Parallel";
  return shape;
}

}  // namespace

std::vector<WorkloadKind> apps_kinds() {
  std::vector<WorkloadKind> kinds = {{"apps/v1", "Deployment", "deployments", read_replicas},
                                     {"apps/v1", "ReplicaSet", "replicasets", read_replicas},
                                     {"apps/v1", "StatefulSet", "statefulsets", read_stateful_set}};
  for (WorkloadKind& kind : kinds) kind.is_a_service = true;
  return kinds;
}

}  // namespace kerf
