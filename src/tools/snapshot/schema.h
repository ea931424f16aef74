#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include "tools/snapshot/engine_schema.h"
#include "tools/snapshot/object_schema.h"

namespace kerf {

// The table in which a snapshot stores values of type T, or an empty name if there is none. Many
// pods have equal values of these types, so each value is listed once in its table, and is referred
// to by its position there.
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

// One list for each type that has a kTableOf.
using Tables =
    std::tuple<std::vector<Request>, std::vector<Labels>, std::vector<std::vector<ResourceUse>>,
               std::vector<Shared<Affinity>>, std::vector<Shared<SchedulingPolicy>>,
               std::vector<Shared<ResourceClaimSpec>>>;

}  // namespace kerf
