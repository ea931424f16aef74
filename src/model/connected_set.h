#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace kerf {

// How well two GPUs of a node work together; higher is better. NVLinks count most, then being of
// the same model, then PCIe distance, which is NVML's topology level from 0 to 50.
constexpr std::int32_t closeness_of(int nvlinks, bool same_model, int pcie_distance) {
  return (10'000 * nvlinks) + (same_model ? 100 : 0) + 50 - pcie_distance;
}

// A free GPU that best_connected_set() may choose.
struct SetCandidate {
  std::vector<std::int64_t> closeness;     // Its closeness to each candidate, and 0 to itself.
  std::int64_t closeness_to_required = 0;  // Its closeness to the GPUs that are in the set anyway.
  std::int64_t same_model_count = 0;       // How many of the candidates have the same model.
};

// The ascending positions of the `size` best-connected candidates, or of all if there are too few.
// Among equal sets it prefers plentiful models, and then breaks the fewest links to the GPUs that
// stay free.
std::vector<std::size_t> best_connected_set(const std::vector<SetCandidate>& candidates,
                                            std::size_t size);

}  // namespace kerf
