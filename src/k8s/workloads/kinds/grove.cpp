// The PodGangs in which Grove describes its gangs to a scheduler.

#include <algorithm>

#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

TopologyRules read_pack_constraint(const Json& holder) {
  const Json pack = holder["topologyConstraint"]["packConstraint"];
  return {pack["required"].text(), pack["preferred"].text()};
}

WorkloadShape read_pod_gang(const Json& object) {
  const Json spec = object["spec"];
  WorkloadShape shape{.role_label = "grove.io/podclique",
                      .is_a_gang = true,
                      .topology = read_pack_constraint(spec),
                      .priority_class = spec["priorityClassName"].text()};
  for (const Json& group : spec["podgroups"].items()) {
    const std::string name = group["name"].text();
    const int least = read_pod_count(group["minReplicas"], 0);
    const int count = std::max(least, static_cast<int>(group["podReferences"].items().size()));
    shape.pod_sets.push_back({name, name, count, least, group["template"]});
    shape.pod_sets.back().topology = read_pack_constraint(group);
  }
  if (!spec["topologyConstraintGroupConfigs"].items().empty()) {
    shape.warning = "Kerf does not honour topologyConstraintGroupConfigs.";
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
