#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/labels.h"
#include "model/load.h"

namespace kerf {

// A ColocationProfile.
struct Profile {
  Tier tier = Tier::kBatch;
  std::vector<std::string> namespaces;  // Empty: all.
  LabelSelector pods;
};

// What a namespace's LimitRanges ask of a container's request for CPU or for memory.
struct RequestFloor {
  bool needs_a_limit = false;  // Or would give it one again.
  std::int64_t least = 0;
  std::int64_t max_ratio_milli = 0;  // Of its limit to its request. Zero: any.
};

// The profiles and LimitRanges of a cluster. One thread may change them while another asks.
class ColocationProfiles {
 public:
  void profile_changed(const Json& object);
  void profile_removed(const std::string& name);
  void limit_range_changed(const Json& object);
  void limit_range_removed(const std::string& full_name);

  // By the first profile in order of name that selects it.
  std::optional<Tier> tier_of(const std::string& name_space, const Labels& pod) const;
  // For CPU, in thousandths, and for memory.
  std::array<RequestFloor, 2> floors_in(const std::string& name_space) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Profile> profiles_;
  std::map<std::string, std::array<RequestFloor, 2>> floors_;  // By "namespace/name".
};

}  // namespace kerf
