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

template <typename Term>
struct Weighted {
  Term term;
  std::int64_t weight = 0;  // Negative for what the pod would rather avoid.

  bool operator==(const Weighted&) const = default;
};

// Some pods, and the node label whose value makes nodes one domain.
struct PodAffinityTerm {
  std::string topology_key;
  std::optional<LabelSelector> pods;  // Absent: none.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;

  bool operator==(const PodAffinityTerm&) const = default;
};

struct SpreadConstraint {
  PodAffinityTerm term;
  bool required = true;
  std::int64_t max_skew = 1;
  std::int64_t min_domains = 1;
  // Which nodes make up the domains.
  bool only_selected_nodes = true;
  bool only_tolerated_nodes = false;

  bool operator==(const SpreadConstraint&) const = default;
};

// Where a pod wants to be, by the labels of nodes and of other pods.
struct Affinity {
  LabelSelector node_selector;
  std::optional<std::vector<NodeSelectorTerm>> node_terms;  // Any of these.
  std::vector<PodAffinityTerm> pod_affinity;
  std::vector<PodAffinityTerm> pod_anti_affinity;  // Binds those pods too, once this one is placed.
  std::vector<SpreadConstraint> spread;
  std::vector<Weighted<NodeSelectorTerm>> preferred_nodes;
  std::vector<Weighted<PodAffinityTerm>> preferred_pods;

  bool operator==(const Affinity&) const = default;
};

struct HostPort {
  std::string address;  // Empty: all of the node's.
  std::string protocol;
  int number = 0;

  bool operator==(const HostPort&) const = default;
};

// An amount of a resource that is merely counted, such as huge pages.
struct ResourceUse {
  std::string name;
  std::int64_t amount = 0;
  bool only_where_listed = false;  // Otherwise a node that does not list it has `per_node`.
  std::int64_t per_node = 0;

  bool operator==(const ResourceUse&) const = default;
};

struct VolumeClaimUse {
  std::string claim;          // "namespace/name".
  bool is_ephemeral = false;  // It is made for this pod.

  bool operator==(const VolumeClaimUse&) const = default;
};

// A disk that the pod names itself, with no claim.
struct Disk {
  std::string driver;  // Empty if attaching it counts against no limit.
  std::string id;
  bool exclusive = false;  // Whether any other use on the node conflicts with this one.

  bool operator==(const Disk&) const = default;
};

// What the engine chose for a claim that waited for its first pod.
struct VolumeChoice {
  std::string claim;
  std::string volume;  // Empty: one is to be provisioned for the pod's node.

  bool operator==(const VolumeChoice&) const = default;
};

// What decides a pod's place beyond its Request, and what it means to the pods around it.
struct PodConstraints {
  std::string name_space;
  std::string uid;
  Labels labels;
  bool terminating = false;
  std::vector<ResourceUse> resources;
  std::vector<HostPort> ports;
  std::vector<VolumeClaimUse> volume_claims;
  std::vector<Disk> disks;
  std::vector<VolumeChoice> volume_choices;  // Only while its bind is assumed.
  Shared<Affinity> affinity;
  Shared<SchedulingPolicy> scheduling;
  std::vector<ResourceClaimUse> resource_claims;
  std::vector<std::string> node_features;  // Its node must declare all of these.

  bool operator==(const PodConstraints&) const = default;
};

// Those of a new pod like this one, offline: its claims from templates are imagined.
Shared<PodConstraints> with_synthetic_claims(const Shared<PodConstraints>& constraints);

}  // namespace kerf
