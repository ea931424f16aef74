#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "k8s/json/json.h"
#include "model/load.h"

// Codecs for colocation: a node's measured load, and the unused capacity that is reclaimed from it
// for pods of the mid and batch tiers.

namespace kerf {

inline constexpr std::string_view kNodeUsagesPath = "/apis/kerf.dev/v1alpha1/nodeusages";

// The extended resources of a tier, which have Koordinator's names. CPU is counted in thousandths.
struct TierResources {
  Tier tier;
  std::string_view name;
  std::string_view cpu;
  std::string_view memory;
};
inline constexpr std::array kTierResources = {
    TierResources{Tier::kMid, "mid", "kubernetes.io/mid-cpu", "kubernetes.io/mid-memory"},
    TierResources{Tier::kBatch, "batch", "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"}};

// Returns the lowest tier that appears in a map of resources, and the sum over all tiers.
std::pair<Tier, Load> read_tier_amounts(const Json& amounts);
// Reads the amounts of each tier from a Node's allocatable.
Reclaimed read_reclaimed(const Json& amounts);
// Writes the amounts of each tier as a JSON map of resources.
std::string encode_reclaimed(const Reclaimed& reclaimed);

// Decodes a NodeUsage object. The caller must check object.take_problem().
NodeLoad decode_node_usage(const Json& object);
// Returns the `status` of a NodeUsage object as JSON.
std::string encode_node_usage(const NodeLoad& load);

}  // namespace kerf
