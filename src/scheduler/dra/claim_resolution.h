#pragma once

#include <functional>
#include <string>

#include "model/pod.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Looks up a pod's ResourceClaims, so that the rest of the engine finds all about them in the pod:
// what each asks for or has, in its traits, and the GPUs that this comes to, in its request. Doing
// it twice is harmless.

// Whether other pods use the claim of this name too. It then stays out of the request, since only
// the first of them takes any room for it.
using IsSharedClaim = std::function<bool(const std::string&)>;

// It gets a Hold if a claim is of no use on any node.
Pod with_claims_resolved(Pod pod, const ObjectStore& object_store, const IsSharedClaim& is_shared);

// A pod keeps what it held `before`, which may be null, until the catalog says otherwise.
BoundPod with_claims_resolved(BoundPod pod, const ObjectStore& object_store,
                              const PodConstraints* before);

}  // namespace kerf
