#pragma once

#include <string>
#include <vector>

#include "k8s/workloads/workload_tracker.h"
#include "model/cluster_object.h"

namespace kerf {

// Gives the pods of a file what follows from the owners, PodGroups and PriorityClasses in
// `tracker`, and adds the PodGroups of their owners to `objects`.
void resolve_workloads(WorkloadTracker& tracker, std::vector<PodObject>& pods,
                       std::vector<ClusterObject>& objects);

struct MadePod {
  std::string manifest;  // As JSON.
  Json source;           // The part of the workload on which to report what is wrong with the pod.
};

// Returns the manifests of the pods that an owner will have, with the labels that its controller
// adds, as JSON texts. It returns none for a suspended owner. If Kerf cannot tell, it returns none
// and records a problem in the object's document.
std::vector<MadePod> pods_made_by(const WorkloadKind& kind, const Json& object,
                                  const std::string& name);

}  // namespace kerf
