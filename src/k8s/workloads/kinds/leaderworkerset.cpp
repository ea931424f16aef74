// LeaderWorkerSets. Each of their groups is a gang.

#include <algorithm>

#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

// The set's webhook divides a group by its subGroupPolicy, and labels each pod with its subgroup.
// It also gives the pods the anti-affinity that keeps other subgroups out of their domain.
std::vector<Subgroup> read_subgroups(const Json& annotations) {
  const std::string level =
      annotations["leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"].text();
  if (level.empty()) return {};
  return {{.name = "subgroup",
           .copies = SubgroupCopies{.keys = {"leaderworkerset.sigs.k8s.io/subgroup-index"}},
           .topology = {.required_level = level}}};
}

WorkloadShape read_leader_worker_set(const Json& object) {
  const Json spec = object["spec"];
  const Json annotations = object["metadata"]["annotations"];
  const Json group = spec["leaderWorkerTemplate"];
  const Json workers = group["workerTemplate"];
  const Json leader = group["leaderTemplate"].exists() ? group["leaderTemplate"] : workers;
  // With an exclusive topology, the workers are created in the domain that the leader was bound in.
  const std::string exclusive =
      annotations["leaderworkerset.sigs.k8s.io/exclusive-topology"].text();
  const bool is_staged = spec["startupPolicy"].text() == "LeaderReady" || !exclusive.empty();
  return {.pod_sets = {{.role = "leader", .label_value = "0", .count = 1, .pod_template = leader},
                       {.role = "worker",
                        .count = std::max(read_pod_count(group["size"], 1) - 1, 0),
                        .pod_template = workers,
                        .is_staged = is_staged,
                        .first_index = 1}},
          .role_label = "leaderworkerset.sigs.k8s.io/worker-index",
          .is_a_gang = true,
          .copy_labels = {"leaderworkerset.sigs.k8s.io/group-index"},
          .copies = read_pod_count(spec["replicas"], 1),
          .topology = {.required_level = exclusive},
          .subgroups = read_subgroups(annotations)};
}

}  // namespace

// A worker's StatefulSet is owned by the leader pod, so only a label leads from it to the set.
std::vector<WorkloadKind> leaderworkerset_kinds() {
  return {{.api_version = "leaderworkerset.x-k8s.io/v1",
           .kind = "LeaderWorkerSet",
           .resource = "leaderworkersets",
           .read = read_leader_worker_set,
           .name_label = "leaderworkerset.sigs.k8s.io/name",
           .is_a_service = true}};
}

}  // namespace kerf
