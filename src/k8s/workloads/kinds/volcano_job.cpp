// Volcano's Jobs. Their PodGroups describe their gangs, but not which tasks wait for others.

#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

WorkloadShape read_volcano_job(const Json& object) {
  WorkloadShape shape{.role_label = "volcano.sh/task-spec"};
  for (const Json& task : object["spec"]["tasks"].items()) {
    const std::string name = task["name"].text();
    const int replicas = read_pod_count(task["replicas"], 0);
    const bool is_staged = !task["dependsOn"]["name"].items().empty();
    shape.pod_sets.push_back({name, name, replicas, read_pod_count(task["minAvailable"], replicas),
                              task["template"], is_staged});
    shape.is_a_gang |= is_staged;
  }
  if (const Json least = object["spec"]["minAvailable"]; least.exists()) {
    shape.minimum = read_pod_count(least, 0);
  }
  return shape;
}

}  // namespace

std::vector<WorkloadKind> volcano_job_kinds() {
  return {{"batch.volcano.sh/v1alpha1", "Job", "jobs", read_volcano_job}};
}

}  // namespace kerf
