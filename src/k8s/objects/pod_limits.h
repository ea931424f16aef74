#pragma once

#include <optional>

#include "k8s/json/json.h"
#include "k8s/objects/pod_request.h"
#include "model/pod.h"

namespace kerf {

// Kubernetes bounds most lists in a pod only by the size of the object, and the engine walks a
// waiting pod's lists for each node that it tries. These limits keep one pod from delaying others.

// Returns a Hold that names the first limit that a pod exceeds, so that the engine never tries it.
std::optional<Hold> hold_for_size(const Json& pod, const PodRequest& request,
                                  const PodConstraints& constraints);

// Whether the pod is held for its number of containers, which cannot change after its creation.
bool has_too_many_containers(const Json& pod);

// A pod that is already bound has to be booked whatever its size. If it has more GPU parts than
// Kerf would place, this replaces them by whole GPUs: the ones that are recorded for the pod, or
// else one for each GPU or share that it requests.
void merge_excess_gpu_parts(BoundPod& pod);

}  // namespace kerf
