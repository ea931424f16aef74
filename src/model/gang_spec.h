#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/labels.h"

namespace kerf {

// Which pods count toward a gang's minimum.
enum class MatchPolicy : std::uint8_t {
  kOnceSatisfied,      // Bound and waiting pods, until the gang has started. Later pods go alone.
  kWaitingAndRunning,  // Bound and waiting pods, always.
  kOnlyWaiting,        // Waiting pods only.
};

// Keeps each run of `size` consecutive ranks, called a segment, within one domain of a level.
struct SegmentRule {
  static constexpr int kAll = 0;  // The size of a segment that has all ranks.

  int size = kAll;
  std::string level;
  bool is_required = true;

  bool operator==(const SegmentRule&) const = default;
};

// How close together the members of a gang, or of a part of it, must be. A level divides the nodes
// into domains, such as racks or zones, and is named by its node label or an alias; see Topology.
// An empty level is no rule.
struct TopologyRules {
  std::string required_level;   // All members must be in one domain of this level.
  std::string preferred_level;  // They should be in as few domains of this level as possible.
  bool one_model = false;       // All members must get GPUs of the same model.
  std::vector<SegmentRule> segments;

  bool empty() const { return *this == TopologyRules(); }

  bool conflicts_with(const TopologyRules& other) const {
    return !required_level.empty() && !other.required_level.empty() &&
           required_level != other.required_level;
  }

  // Adds the rules of `other`. Where both name a level or have segments, the present ones stay.
  void merge(const TopologyRules& other) {
    if (required_level.empty()) required_level = other.required_level;
    if (preferred_level.empty()) preferred_level = other.preferred_level;
    one_model |= other.one_model;
    if (segments.empty()) segments = other.segments;
  }

  bool operator==(const TopologyRules&) const = default;
};

// Divides the pods that `pods` selects into copies of one subgroup, as Volcano's subGroupPolicy
// does. Pods are in the same copy if they agree on the labels `keys`.
struct SubgroupCopies {
  LabelSelector pods;
  std::vector<std::string> keys;
  int minimum = 0;  // How many of the copies must be complete.

  bool operator==(const SubgroupCopies&) const = default;
};

// A part of a gang. It is complete if it has `minimum` pods and enough complete subgroups. Its pods
// are those whose role is its name, and those of its complete subgroups.
struct Subgroup {
  std::string name;
  std::string parent;  // The name of an earlier subgroup, or empty for the gang itself.
  int minimum = 0;
  std::optional<int> minimum_subgroups;  // Absent means all of them.
  std::optional<SubgroupCopies> copies;
  TopologyRules topology;  // With `copies`, these hold for each copy. Only their levels count.

  bool operator==(const Subgroup&) const = default;
};

// What a gang needs in order to start. Pod labels, each system's PodGroup and each kind of owner
// are translated into this type, so the engine knows none of their names. It describes a tree,
// whose root is the gang; see GangTree.
struct GangSpec {
  int minimum = 0;  // How many pods must start together. Zero if the source does not say.
  // How many of those must have each role. Each entry is a Subgroup that has only a minimum.
  std::map<std::string, int> minimum_by_role;
  MatchPolicy policy = MatchPolicy::kOnceSatisfied;
  // How long the gang may lack members, or may go without progress once it is partly bound.
  std::optional<Millis> timeout;
  // The sorted names of all gangs that must start together, this one included. Usually empty.
  std::vector<std::string> group;
  TopologyRules topology;
  std::vector<Subgroup> subgroups;
  std::optional<int> minimum_subgroups;  // Absent means all roles and top-level subgroups.
  // Set if Kerf inferred the gang from its pods' owner, and the pods may be of use without each
  // other. They then start one by one if it turns out that they cannot start together.
  bool may_start_in_part = false;
  bool survives_losses = false;  // The gang keeps running if a lost member is not replaced.

  // Takes the settings that this spec leaves open from `other`. It takes no roles or subgroups.
  void inherit(const GangSpec& other) {
    if (minimum == 0) minimum = other.minimum;
    if (policy == MatchPolicy::kOnceSatisfied) policy = other.policy;
    if (!timeout) timeout = other.timeout;
    if (group.empty()) group = other.group;
    topology.merge(other.topology);
    survives_losses |= other.survives_losses;
  }

  bool operator==(const GangSpec&) const = default;
};

}  // namespace kerf
