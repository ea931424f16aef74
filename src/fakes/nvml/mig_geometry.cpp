#include "fakes/nvml/mig_geometry.h"

#include <array>
#include <optional>

#include <fmt/format.h>

#include "model/gpu_model.h"

namespace kerf {
namespace {

// The gigabytes in the names of the profiles of 1, 2, 4 and 8 memory slices.
std::optional<std::array<int, 4>> gigabytes_of(const Device& gpu) {
  const auto is = [&gpu](std::string_view model) { return model_covers(model, gpu.product); };
  if (is("A100") && gpu.memory < kGibibyte * 60) return {{5, 10, 20, 40}};
  if (is("A100") || is("H100")) return {{10, 20, 40, 80}};
  if (is("H200")) return {{18, 35, 71, 141}};
  if (is("B200")) return {{23, 45, 90, 180}};
  return std::nullopt;
}

}  // namespace

std::vector<EmulatedProfile> emulated_profiles(const Device& gpu) {
  std::vector<EmulatedProfile> all;
  unsigned memory_slices = 8;
  if (model_covers("A30", gpu.product)) {
    memory_slices = 4;
    all = {{0, 14, "1g.6gb", 1, 1, {0, 1, 2, 3}, 4},
           {7, 21, "1g.6gb+me", 1, 1, {0, 1, 2, 3}, 1},
           {1, 5, "2g.12gb", 2, 2, {0, 2}, 2},
           {3, 0, "4g.24gb", 4, 4, {0}, 1}};
  } else if (const auto gigabytes = gigabytes_of(gpu)) {
    const auto name = [&](int compute, std::size_t size) {
      return fmt::format("{}g.{}gb", compute, gigabytes->at(size));
    };
    all = {{0, 19, name(1, 0), 1, 1, {0, 1, 2, 3, 4, 5, 6}, 7},
           {7, 20, name(1, 0) + "+me", 1, 1, {0, 1, 2, 3, 4, 5, 6}, 1},
           {9, 15, name(1, 1), 1, 2, {0, 2, 4, 6}, 4},
           {1, 14, name(2, 1), 2, 2, {0, 2, 4}, 3},
           {2, 9, name(3, 2), 3, 4, {0, 4}, 2},
           {3, 5, name(4, 2), 4, 4, {0}, 1},
           {4, 0, name(7, 3), 7, 8, {0}, 1}};
  }
  for (EmulatedProfile& profile : all) {
    // As on real cards, an instance has a little less than its part of the memory.
    const std::int64_t part = whole_mebibytes(gpu.memory) * profile.size / memory_slices;
    profile.memory = kMebibyte * std::max<std::int64_t>(part - 256, 0);
  }
  return all;
}

bool is_ampere(const Device& gpu) {
  return model_covers("A100", gpu.product) || model_covers("A30", gpu.product);
}

}  // namespace kerf
