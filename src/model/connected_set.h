#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace kerf {

// How well two GPUs of a node work together: by NVLinks, then by being of one model, then by PCIe
// distance, which is NVML's level from 0 to 50.
constexpr std::int32_t closeness_of(int nvlinks, bool same_model, int pcie_distance) {
  return (10'000 * nvlinks) + (same_model ? 100 : 0) + 50 - pcie_distance;
}

// A free GPU that could be one of a set.
struct SetCandidate {
  std::vector<std::int64_t> closeness;     // To each candidate; 0 to itself.
  std::int64_t closeness_to_required = 0;  // Its closeness to GPUs that are in the set anyway.
  std::int64_t same_model_count = 0;       // How many of the candidates are of its model.
};

// The ascending positions of the `size` best-connected candidates, or of all if they are too few.
// Among equals it takes plentiful models, and breaks the fewest links to the GPUs that stay free.
std::vector<std::size_t> best_connected_set(const std::vector<SetCandidate>& candidates,
                                            std::size_t size);

}  // namespace kerf
