#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/shared.h"
#include "model/labels.h"
#include "model/resource_claim.h"
#include "model/scheduling_policy.h"

namespace kerf {

// A preferred term of an affinity.
template <typename Term>
struct Weighted {
  Term term;
  std::int64_t weight = 0;  // Negative for preferred anti-affinity.

  bool operator==(const Weighted&) const = default;
};

// Selects some pods. Nodes with the same value of the label `topology_key` form one domain.
struct PodAffinityTerm {
  std::string topology_key;
  std::optional<LabelSelector> pods;  // Absent selects no pod.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;

  bool operator==(const PodAffinityTerm&) const = default;
};

// A topology spread constraint. `required` stands for DoNotSchedule.
struct SpreadConstraint {
  PodAffinityTerm term;
  bool required = true;
  std::int64_t max_skew = 1;
  std::int64_t min_domains = 1;
  // Which nodes make up the domains: Kubernetes' nodeAffinityPolicy and nodeTaintsPolicy.
  bool only_selected_nodes = true;
  bool only_tolerated_nodes = false;

  bool operator==(const SpreadConstraint&) const = default;
};

// A pod's node selector, affinity and topology spread constraints.
struct Affinity {
  LabelSelector node_selector;
  // The required node affinity. A node must match one of the terms.
  std::optional<std::vector<NodeSelectorTerm>> node_terms;
  std::vector<PodAffinityTerm> pod_affinity;
  // Once this pod is placed, these terms also keep the selected pods away from it.
  std::vector<PodAffinityTerm> pod_anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<Weighted<NodeSelectorTerm>> preferred_nodes;
  std::vector<Weighted<PodAffinityTerm>> preferred_pods;

  bool operator==(const Affinity&) const = default;
};

struct HostPort {
  std::string address;  // Empty means all addresses of the node.
  std::string protocol;
  int number = 0;

  bool operator==(const HostPort&) const = default;
};

// A request for a resource that is only counted, such as huge pages.
struct ResourceUse {
  std::string name;
  std::int64_t amount = 0;
  // If set, a node that does not list the resource is not checked. Otherwise it has `per_node`.
  bool only_where_listed = false;
  std::int64_t per_node = 0;

  bool operator==(const ResourceUse&) const = default;
};

struct VolumeClaimUse {
  std::string claim;          // "namespace/name".
  bool is_ephemeral = false;  // The claim is made for this pod, from a generic ephemeral volume.

  bool operator==(const VolumeClaimUse&) const = default;
};

// A disk that the pod's spec names directly, without a PersistentVolumeClaim.
struct Disk {
  std::string driver;  // Empty if attaching the disk counts against no limit.
  std::string id;
  bool exclusive = false;  // Whether any other use on the node conflicts with this one.

  bool operator==(const Disk&) const = default;
};

// The volume that the engine chose for a WaitForFirstConsumer claim.
struct VolumeChoice {
  std::string claim;
  std::string volume;  // Empty if a volume is to be provisioned for the pod's node.

  bool operator==(const VolumeChoice&) const = default;
};

// Everything besides its Request that decides where a pod may go, and how it constrains other pods.
// Each Booking carries its pod's constraints.
struct PodConstraints {
  std::string name_space;
  std::string uid;
  Labels labels;
  bool terminating = false;
  std::vector<ResourceUse> resources;
  std::vector<HostPort> ports;
  std::vector<VolumeClaimUse> volume_claims;
  std::vector<Disk> disks;
  std::vector<VolumeChoice> volume_choices;  // Set only while the pod is assumed.
  Shared<Affinity> affinity;
  Shared<SchedulingPolicy> scheduling;
  std::vector<ResourceClaimUse> resource_claims;
  std::vector<std::string> node_features;  // The node must declare all of these features.
  // The pod's position in its workload. Pods of consecutive ranks exchange the most data.
  std::optional<int> rank;

  bool operator==(const PodConstraints&) const = default;
};

// Changes a pod's SchedulingPolicy. If that stays the same, so does the pointer to the constraints.
template <typename Change>
void edit_scheduling(Shared<PodConstraints>& pod, const Change& change) {
  SchedulingPolicy scheduling = *pod->scheduling;
  change(scheduling);
  if (scheduling == *pod->scheduling) return;
  edit_shared(pod, [&](PodConstraints& copy) { copy.scheduling = Shared(std::move(scheduling)); });
}

// The constraints for a new copy of a pod in a simulation. Its claims from templates become
// synthetic; see ResourceClaimUse.
Shared<PodConstraints> with_synthetic_claims(const Shared<PodConstraints>& constraints);

}  // namespace kerf
