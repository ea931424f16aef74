#pragma once

#include <span>
#include <string>
#include <vector>

#include "codec/gpu_layout.h"

namespace kerf {

// The hard constraints of a Kubernetes Pod that the engine cannot judge, in words. A pod that has
// any must wait: ignoring one would put it where its owner forbade.
std::vector<std::string> unsupported_constraints(std::span<const GpuContainer> gpu_containers);

}  // namespace kerf
