#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "k8s/fields/container_gpus.h"

namespace kerf {

enum class ContainerRole : std::uint8_t { kInit, kSidecar, kApp };

// A container together with the GPUs that it requests under one resource name.
struct GpuContainer {
  std::string name;
  ContainerRole role = ContainerRole::kApp;
  std::size_t position = 0;  // The container's index in `initContainers` or `containers`.
  ContainerGpuRequest request;
  // The index of the container's first GPU in the list of all the pod's GPUs, part after part.
  std::size_t first = 0;
};

// Combines the containers' requests into the parts (see GpuPart) that the scheduler places, the
// hardest to place first. Sets each container's `first`.
//
// Containers that run at the same time get separate GPUs or shares. An init container reuses those
// of the containers that start after it, as in the kubelet.
//
// REQUIRES: `containers` are in the order of the pod's spec, init containers first.
std::vector<GpuPart> lay_out_gpus(std::vector<GpuContainer>& containers);

}  // namespace kerf
