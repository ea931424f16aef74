// The PodGangs in which Grove describes its gangs to a scheduler.

#include <algorithm>
#include <map>

#include "base/text.h"
#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

TopologyRules read_pack_constraint(const Json& holder) {
  const Json pack = holder["topologyConstraint"]["packConstraint"];
  return {pack["required"].text(), pack["preferred"].text()};
}

// Each of these groups keeps the pods of several pod groups together.
void add_constraint_groups(const Json& list, WorkloadShape& shape) {
  std::map<std::string, std::string> by_pod_group;
  for (const Json& group : list.items()) {
    // No pod group can have this name, since those are label values.
    const std::string name = "group " + group["name"].text();
    shape.subgroups.push_back({.name = name, .topology = read_pack_constraint(group)});
    for (const std::string& pod_group : group["podGroupNames"].texts()) {
      if (by_pod_group.try_emplace(pod_group, name).first->second == name) continue;
      shape.warning = "The pod group " + in_quotes(pod_group) +
                      " is in several topologyConstraintGroupConfigs. Only the first counts.";
    }
  }
  for (PodSet& pods : shape.pod_sets) pods.subgroup = by_pod_group[pods.role];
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
  add_constraint_groups(spec["topologyConstraintGroupConfigs"], shape);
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
