#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include "tools/snapshot/engine_schema.h"
#include "tools/snapshot/object_schema.h"

namespace kerf {

// Values that many pods have in common. A snapshot lists each once under this name, and has its
// position in that list wherever it occurs.
template <typename T>
inline constexpr std::string_view kTableOf;
template <>
inline constexpr std::string_view kTableOf<Request> = "requests";
template <>
inline constexpr std::string_view kTableOf<Labels> = "label_sets";
template <>
inline constexpr std::string_view kTableOf<std::vector<ResourceUse>> = "resource_lists";
template <>
inline constexpr std::string_view kTableOf<Shared<Affinity>> = "affinities";
template <>
inline constexpr std::string_view kTableOf<Shared<SchedulingPolicy>> = "tenancies";
template <>
inline constexpr std::string_view kTableOf<Shared<ResourceClaimSpec>> = "claim_specs";

using Tables =
    std::tuple<std::vector<Request>, std::vector<Labels>, std::vector<std::vector<ResourceUse>>,
               std::vector<Shared<Affinity>>, std::vector<Shared<SchedulingPolicy>>,
               std::vector<Shared<ResourceClaimSpec>>>;

}  // namespace kerf
