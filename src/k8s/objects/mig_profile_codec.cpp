#include "k8s/objects/mig_profile_codec.h"

#include "base/text.h"
#include "model/limits.h"

namespace kerf {

JsonValue encode_mig_profiles(const MigProfiles& profiles) {
  JsonValue list = JsonValue::array();
  for (const MigProfile& profile : profiles) {
    JsonValue placements;
    for (const auto& [start, slices] : profile.placements) {
      placements[std::to_string(start)] = slices;
    }
    list.push_back({{"name", profile.name},
                    {"milli", profile.compute.count()},
                    {"memoryMiB", profile.memory.count() / kMebibyte.count()},
                    {"placements", std::move(placements)}});
  }
  return list;
}

MigProfiles decode_mig_profiles(const Json& list) {
  if (list.items().size() > kMaxMigProfiles) {
    list.reject(fmt::format("has more than the limit of {} profiles.", kMaxMigProfiles));
    return {};
  }
  MigProfiles profiles;
  for (const Json& entry : list.items()) {
    MigProfile profile{entry["name"].text(), MilliGpu(entry["milli"].integer(0, kWholeGpu.count())),
                       kMebibyte * entry["memoryMiB"].integer(0, kMaxGpuMebibytes)};
    for (const auto& [start, slices] : entry["placements"].fields()) {
      const std::uint64_t number = parse_unsigned(start).value_or(256);
      if (number > 255) slices.reject("is not under a start from 0 to 255.");
      profile.placements.push_back(
          {static_cast<int>(number % 256), static_cast<MigSlices>(slices.integer(1, 255))});
    }
    if (!has_valid_placements(profile)) {
      entry["placements"].reject("should be disjoint and of one size.");
    } else if (profile.name.empty() || find_profile(profiles, profile.name) != nullptr) {
      entry["name"].reject("is missing, or is that of another profile too.");
    } else {
      profiles.push_back(std::move(profile));
    }
  }
  sort_by_size(profiles);
  return profiles;
}

}  // namespace kerf
