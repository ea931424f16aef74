#pragma once

#include <functional>
#include <string>

#include "model/pod.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Looks up a pod's ResourceClaims, so that the rest of the engine finds everything about them in
// the pod: each claim's spec and allocation in its PodConstraints, and the GPUs that they amount to
// in its Request. Resolving a pod twice is harmless.

// Says whether other pods use the claim of this name too. Such a claim stays out of the Request,
// since only its first pod takes any room for it.
using IsSharedClaim = std::function<bool(const std::string&)>;

// Resolves a waiting pod. The pod gets a Hold if one of its claims cannot be used on any node.
Pod with_claims_resolved(Pod pod, const ObjectStore& object_store, const IsSharedClaim& is_shared);

// Resolves a bound pod. It keeps the allocations that it had `before`, which may be null, until the
// ObjectStore has different ones.
BoundPod with_claims_resolved(BoundPod pod, const ObjectStore& object_store,
                              const PodConstraints* before);

}  // namespace kerf
