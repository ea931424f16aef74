#include "codec/pod_constraints.h"

#include <algorithm>

namespace kerf {

std::vector<std::string> unsupported_constraints(std::span<const GpuContainer> gpu_containers) {
  std::vector<std::string> found;
  // The kubelet would keep the NVIDIA_VISIBLE_DEVICES of one name, and drop the other's.
  if (std::ranges::adjacent_find(gpu_containers, {}, &GpuContainer::name) != gpu_containers.end()) {
    found.emplace_back("GPUs under more than one resource name in one container");
  }
  return found;
}

}  // namespace kerf
