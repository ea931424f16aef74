#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace kerf {

// Which pods count toward a gang's minimum.
enum class MatchPolicy : std::uint8_t {
  kOnceSatisfied,      // Bound and waiting pods, until the gang has started. Later pods go alone.
  kWaitingAndRunning,  // Bound and waiting pods, always.
  kOnlyWaiting,        // Waiting pods only.
};

// How close together the members of a gang must be. A level is the key of a node label, such as a
// rack's or a zone's, and nodes with the same value form one domain. An empty level is no rule.
struct TopologyRules {
  std::string required_level;   // All members must be in one domain of this level.
  std::string preferred_level;  // They should be in as few domains of this level as possible.
  bool one_model = false;       // All members must get GPUs of the same model.

  bool empty() const { return *this == TopologyRules(); }

  // Adds the rules of `other`. Where both name a level, the present one stays.
  void merge(const TopologyRules& other) {
    if (required_level.empty()) required_level = other.required_level;
    if (preferred_level.empty()) preferred_level = other.preferred_level;
    one_model |= other.one_model;
  }

  bool operator==(const TopologyRules&) const = default;
};

// What a gang needs in order to start. Pod labels and each system's PodGroup are translated into
// this type, so the engine knows none of their names.
struct GangSpec {
  int minimum = 0;  // How many pods must start together. Zero if the source does not say.
  std::map<std::string, int> minimum_by_role;  // How many of those must have each role.
  MatchPolicy policy = MatchPolicy::kOnceSatisfied;
  std::optional<Millis> timeout;  // How long the gang may lack members before that is reported.
  // The sorted names of all gangs that must start together, this one included. Usually empty.
  std::vector<std::string> group;
  TopologyRules topology;

  bool operator==(const GangSpec&) const = default;
};

}  // namespace kerf
