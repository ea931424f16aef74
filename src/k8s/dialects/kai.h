#pragma once

#include <span>

#include "k8s/dialects/peer_gpus.h"

namespace kerf {

// Returns the GPU and the group of a pod that KAI runs to reserve a shared GPU (see KaiGpuGroups).
// The result is empty for any other pod.
PeerGpus decode_kai_reservation(const Json& pod, std::span<const GpuContainer> containers);

}  // namespace kerf
