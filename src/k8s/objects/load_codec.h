#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "k8s/json/json.h"
#include "model/load.h"

namespace kerf {

inline constexpr std::string_view kNodeUsagesPath = "/apis/kerf.dev/v1alpha1/nodeusages";

// Koordinator's names. CPU is counted in thousandths.
struct TierResources {
  Tier tier;
  std::string_view name;
  std::string_view cpu;
  std::string_view memory;
};
inline constexpr std::array kTierResources = {
    TierResources{Tier::kMid, "mid", "kubernetes.io/mid-cpu", "kubernetes.io/mid-memory"},
    TierResources{Tier::kBatch, "batch", "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"}};

// The lowest tier of which a map of resources has an amount, and those amounts.
std::pair<Tier, Load> read_tier_amounts(const Json& amounts);
// Of a Node's allocatable.
Reclaimed read_reclaimed(const Json& amounts);
// The same, as a map of resources.
std::string encode_reclaimed(const Reclaimed& reclaimed);

// The caller must check object.take_problem().
NodeLoad decode_node_usage(const Json& object);
// Its `status`.
std::string encode_node_usage(const NodeLoad& load);

}  // namespace kerf
