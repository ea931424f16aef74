// The PodGangs in which Grove describes its gangs to a scheduler.

#include <algorithm>

#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

WorkloadShape read_pod_gang(const Json& object) {
  const Json spec = object["spec"];
  WorkloadShape shape{
      .role_label = "grove.io/podclique",
      .is_a_gang = true,
      .required_level = spec["topologyConstraint"]["packConstraint"]["required"].text(),
      .priority_class = spec["priorityClassName"].text()};
  bool has_narrower_rules = spec["topologyConstraint"]["packConstraint"]["preferred"].exists() ||
                            !spec["topologyConstraintGroupConfigs"].items().empty();
  for (const Json& group : spec["podgroups"].items()) {
    has_narrower_rules |= group["topologyConstraint"].exists();
    const std::string name = group["name"].text();
    const int least = read_pod_count(group["minReplicas"], 0);
    const int count = std::max(least, static_cast<int>(group["podReferences"].items().size()));
    shape.pod_sets.push_back({name, name, count, least, group["template"]});
  }
  if (has_narrower_rules) {
    shape.warning =
        "Of its topology constraints, Kerf honours only the required one of the whole gang.";
  }
  return shape;
}

}  // namespace

std::vector<WorkloadKind> grove_kinds() {
  return {{.api_version = "scheduler.grove.io/v1alpha1",
           .kind = "PodGang",
           .resource = "podgangs",
           .read = read_pod_gang,
           .name_label = "grove.io/podgang",
           .is_a_service = true}};
}

}  // namespace kerf
