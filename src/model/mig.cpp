#include "model/mig.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

const MigPlacement* MigProfile::placement_at(int start) const {
  const auto found = std::ranges::find(placements, start, &MigPlacement::start);
  return found != placements.end() ? &*found : nullptr;
}

void sort_by_size(MigProfiles& profiles) {
  std::ranges::stable_sort(
      profiles, {}, [](const MigProfile& one) { return std::tuple(one.part(), one.compute); });
}

const MigProfile* find_profile(const MigProfiles& profiles, std::string_view name) {
  const auto found = std::ranges::find(profiles, name, &MigProfile::name);
  return found != profiles.end() ? &*found : nullptr;
}

bool has_valid_placements(const MigProfile& profile) {
  MigSlices all = 0;
  for (const MigPlacement& one : profile.placements) {
    if (one.slices == 0 || (one.slices & all) != 0 || part_of_gpu(one.slices) != profile.part()) {
      return false;
    }
    all |= one.slices;
  }
  return all != 0;
}

MilliGpu room_for_profiles(const MigProfiles& profiles, MigSlices used) {
  MilliGpu room;
  for (const MigProfile& one : profiles) room += one.part() * one.copies_beside(used);
  return room;
}

const MigPlacement& best_placement(const MigProfiles& profiles, const MigProfile& profile,
                                   MigSlices used) {
  return *std::ranges::max_element(profile.placements, {}, [&](const MigPlacement& one) {
    return (one.slices & used) != 0 ? MilliGpu(-1) : room_for_profiles(profiles, used | one.slices);
  });
}

std::string PlacementId::text() const { return fmt::format("{}@{}@{}", gpu, profile, start); }

std::optional<PlacementId> PlacementId::parse(std::string_view text) {
  const std::size_t first = text.find('@');
  if (first == std::string_view::npos) return std::nullopt;
  const std::size_t last = text.rfind('@');
  const auto start = parse_unsigned(text.substr(last + 1));
  if (first == last || !start || *start > 255) return std::nullopt;
  return PlacementId{std::string(text.substr(0, first)),
                     std::string(text.substr(first + 1, last - first - 1)),
                     static_cast<int>(*start)};
}

bool is_placement_id(std::string_view id) { return PlacementId::parse(id).has_value(); }

std::string_view parent_uuid(std::string_view id) {
  return is_placement_id(id) ? id.substr(0, id.find('@')) : id;
}

MigSlices slices_of(const MigProfiles& profiles, const PlacementId& placement) {
  const MigProfile* profile = find_profile(profiles, placement.profile);
  const MigPlacement* found = profile != nullptr ? profile->placement_at(placement.start) : nullptr;
  return found != nullptr ? found->slices : 0;
}

}  // namespace kerf
