#pragma once

#include <vector>

#include <absl/functional/function_ref.h>

#include "k8s/workloads/kinds/workload_kinds.h"
#include "k8s/workloads/owner.h"

namespace kerf {

// The owners of one pod that are of known kinds, from its own controller outward.
struct OwnerChain {
  // Returns the owner of this kind and name in the pod's namespace, or null.
  using Lookup = absl::FunctionRef<const Owner*(const WorkloadKind& kind, const OwnerRef& ref)>;

  std::vector<const Owner*> owners;
  OwnerRef missing;  // The owner at which the chain broke off because it was not found, if any.

  static OwnerChain of(const OwnerRef& controller, const Labels& labels, const WorkloadKinds& kinds,
                       Lookup lookup);

  // The owner that a person submitted, and the one that says which pods are a gang. Both may be
  // null.
  const Owner* workload() const;
  const Owner* gang_owner() const;
  InheritedSettings settings() const;
};

}  // namespace kerf
