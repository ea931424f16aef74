#pragma once

#include <optional>
#include <string>

#include "k8s/workloads/owner_chain.h"

namespace kerf {

// What follows for one pod from its owners.
struct Membership {
  OwnerRef workload;
  OwnerRef missing_owner;
  InheritedSettings settings;
  std::string gang;  // The gang that the pod names, or else the one that follows from its owners.
  std::string role;
  // The phase of the gang_owner() whose group describes the gang. Absent if none does.
  std::optional<int> phase;
  std::optional<int> rank;  // Among all pods of the workload's phase, whatever their roles.
  Shared<RoleTopology> role_topology;
  // When the workload was submitted. Only a gang member has it, and keeps that place in line
  // however often it is created again.
  std::optional<Millis> submitted;
  bool eviction_counts_as_failure = false;  // See WorkloadShape.
  std::string problem;  // A sentence for the user, if the pod cannot be scheduled.
  std::string warning;  // A sentence for the user, if an owner has something that Kerf passes over.

  static Membership of(const PodConstraints& pod, const OwnerChain& chain);
  bool operator==(const Membership&) const = default;
};

}  // namespace kerf
