#pragma once

#include <string>
#include <vector>

#include "node/gpu/device.h"

namespace kerf {

// A GPU instance profile of an emulated card, as NVIDIA's MIG User Guide gives it.
struct EmulatedProfile {
  unsigned kind = 0;  // The constant by which NVML is asked for it.
  unsigned id = 0;
  std::string name;
  unsigned compute_slices = 0;
  unsigned size = 0;  // In memory slices.
  std::vector<unsigned> starts;
  unsigned most_instances = 0;
  Bytes memory;
};

// The profiles of an A30, A100, H100, H200 or B200, by its product name. Any other card has none.
std::vector<EmulatedProfile> emulated_profiles(const Device& gpu);

// Whether the card changes its MIG mode only with a reset.
bool is_ampere(const Device& gpu);

}  // namespace kerf
