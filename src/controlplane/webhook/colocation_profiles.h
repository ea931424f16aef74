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

// A decoded ColocationProfile: the pods that it selects, and the tier that they go into.
struct Profile {
  Tier tier = Tier::kBatch;
  std::vector<std::string> namespaces;  // Empty means all namespaces.
  LabelSelector pods;
};

// What a namespace's LimitRanges demand of a container's CPU request or memory request.
struct RequestFloor {
  bool needs_a_limit = false;        // Whether they require a limit, or give a pod a default one.
  std::int64_t least = 0;            // The minimum request.
  std::int64_t max_ratio_milli = 0;  // The largest ratio of limit to request. Zero means any.
};

// A cache of a cluster's ColocationProfiles and LimitRanges. One thread may update it while another
// reads it.
class ColocationProfiles {
 public:
  void profile_changed(const Json& object);
  void profile_removed(const std::string& name);
  void limit_range_changed(const Json& object);
  void limit_range_removed(const std::string& full_name);

  // Returns the tier of the first profile, in order of name, that selects a pod with these labels.
  std::optional<Tier> tier_of(const std::string& name_space, const Labels& pod) const;
  // Returns the floors for CPU, in thousandths of a core, and for memory, in bytes.
  std::array<RequestFloor, 2> floors_in(const std::string& name_space) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Profile> profiles_;
  std::map<std::string, std::array<RequestFloor, 2>> floors_;  // By "namespace/name".
};

}  // namespace kerf
