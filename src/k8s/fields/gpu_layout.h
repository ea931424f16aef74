#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "k8s/fields/container_gpus.h"

namespace kerf {

enum class ContainerRole : std::uint8_t { kInit, kSidecar, kApp };

// One container's GPUs under one name.
struct GpuContainer {
  std::string name;
  ContainerRole role = ContainerRole::kApp;
  std::size_t position = 0;  // In `initContainers` or `containers`.
  ContainerGpuRequest request;
  std::size_t first = 0;  // Where its GPUs start among those of all the pod's parts.
};

// The parts that a pod's GPUs fall into, the hardest to place first. Sets each container's `first`.
//
// Containers that run together each get their own. An init container reuses those of the
// containers that start after it, as the kubelet does. `containers` are in the order of the spec.
std::vector<GpuPart> lay_out_gpus(std::vector<GpuContainer>& containers);

}  // namespace kerf
