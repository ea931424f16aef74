#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

// MIG (Multi-Instance GPU) splits a GPU into instances that the hardware keeps apart. A profile is
// a size of instance, and may lie only at a few placements in the GPU's memory. Two instances can
// exist together exactly if their placements do not overlap.

namespace kerf {

// A set of eighths of a GPU's memory, one bit for each. On a GPU with four memory slices, a slice
// is two bits.
using MigSlices = std::uint8_t;

// An instance counts as the part of its GPU's memory that it occupies.
inline MilliGpu part_of_gpu(MigSlices slices) { return MilliGpu(125) * std::popcount(slices); }

struct MigPlacement {
  int start = 0;  // The first memory slice, as the driver numbers them.
  MigSlices slices = 0;

  bool operator==(const MigPlacement&) const = default;
};

struct MigProfile {
  std::string name;  // Such as "1g.10gb".
  MilliGpu compute;  // Its part of the GPU's compute slices.
  Bytes memory;
  std::vector<MigPlacement> placements;  // At least one. They are equally large and disjoint.

  MilliGpu part() const { return part_of_gpu(placements.front().slices); }
  // Returns null if the profile cannot start there.
  const MigPlacement* placement_at(int start) const;
  // How many more instances fit on a GPU of which `used` is taken.
  int copies_beside(MigSlices used) const {
    int copies = 0;
    for (const MigPlacement& one : placements) copies += (one.slices & used) == 0 ? 1 : 0;
    return copies;
  }

  bool operator==(const MigProfile&) const = default;
};

// The profiles that can be created on one GPU, from the smallest to the largest.
using MigProfiles = std::vector<MigProfile>;
inline constexpr std::size_t kMaxMigProfiles = 32;

void sort_by_size(MigProfiles& profiles);
// Returns null if there is no profile of that name.
const MigProfile* find_profile(const MigProfiles& profiles, std::string_view name);
// Whether the placements obey the rule in MigProfile.
bool has_valid_placements(const MigProfile& profile);

// How much could still be placed on a GPU of which `used` is taken, summed over all profiles.
MilliGpu room_for_profiles(const MigProfiles& profiles, MigSlices used);
// The free placement that leaves the most room_for_profiles(), so that a small instance does not
// block a large one. REQUIRES: profile.copies_beside(used) > 0.
const MigPlacement& best_placement(const MigProfiles& profiles, const MigProfile& profile,
                                   MigSlices used);

// Names an instance that is created on demand. Its UUID cannot, because that is known only once the
// instance exists, and may change when it is created again. In text, "GPU-UUID@1g.10gb@3" stands
// wherever a device's UUID does.
struct PlacementId {
  std::string gpu;
  std::string profile;
  int start = 0;

  std::string text() const;
  // Returns nothing for any other device's UUID.
  static std::optional<PlacementId> parse(std::string_view text);

  bool operator==(const PlacementId&) const = default;
};

bool is_placement_id(std::string_view id);
// The GPU of a placement's id. Any other id is returned as it is.
std::string_view parent_uuid(std::string_view id);

// The slices of this placement on a GPU with these profiles. None if the GPU does not have it.
MigSlices slices_of(const MigProfiles& profiles, const PlacementId& placement);

}  // namespace kerf
