#include "k8s/objects/pod_group_codec.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "k8s/dialects/gang_codec.h"
#include "k8s/dialects/preemption_marks.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/queue_codec.h"
#include "model/topology.h"

namespace kerf {
namespace {

constexpr int kMaxSubgroupDepth = 16;

int read_size(const Json& value) { return static_cast<int>(value.integer(0, kMaxGangSize)); }

std::optional<int> read_size_if_given(const Json& value) {
  return value.exists() ? std::optional(read_size(value)) : std::nullopt;
}

// Reads the `networkTopology` of Volcano, or the `topologyConstraint` of KAI.
TopologyRules read_levels(const Json& holder) {
  const Json network = holder["networkTopology"];
  if (!network.exists()) {
    const Json constraint = holder["topologyConstraint"];
    return {constraint["requiredTopologyLevel"].text(),
            constraint["preferredTopologyLevel"].text()};
  }
  const std::string mode = network["mode"].text();
  std::string level = network["highestTierName"].text();
  if (const Json tier = network["highestTierAllowed"]; tier.exists()) {
    level = level_of_tier(read_size(tier));
  }
  if (mode == "soft") return {.preferred_level = std::move(level)};
  if (!mode.empty() && mode != "hard") network["mode"].reject_value("not hard or soft.");
  return {.required_level = std::move(level)};
}

void read_volcano_roles(const Json& spec, GangSpec& gang) {
  std::int64_t sum = 0;
  for (const auto& [role, size] : spec["minTaskMember"].fields()) {
    const int least = read_size(size);
    if (least > 0) gang.minimum_by_role[std::string(role)] = least;
    sum += least;
  }
  // Volcano ignores the minimums of roles if they add up to more than minMember.
  if (sum > gang.minimum) gang.minimum_by_role.clear();
  for (const Json& policy : spec["subGroupPolicy"].items()) {
    gang.subgroups.push_back(
        {.name = policy["name"].text(),
         .minimum = read_size(policy["subGroupSize"]),
         .copies =
             SubgroupCopies{
                 decode_label_selector(policy["labelSelector"]).value_or(LabelSelector()),
                 policy["matchLabelKeys"].texts(), read_size(policy["minSubGroups"])},
         .topology = read_levels(policy)});
  }
}

// KAI lists subgroups in any order, and a GangSpec has each after its parent.
void read_kai_subgroups(const Json& list, GangSpec& gang) {
  std::map<std::string, std::vector<Json>> by_parent;
  std::set<std::string> names;
  for (const Json& group : list.items()) {
    if (!names.insert(group["name"].text()).second) group["name"].reject("is a duplicate.");
    by_parent[group["parent"].text()].push_back(group);
  }
  std::vector<std::string> level{""};
  for (int depth = 0; depth < kMaxSubgroupDepth; ++depth) {
    for (const std::string& parent : std::exchange(level, {})) {
      const auto children = by_parent.extract(parent);
      if (children.empty()) continue;
      for (const Json& group : children.mapped()) {
        gang.subgroups.push_back(
            {level.emplace_back(group["name"].text()), parent, read_size(group["minMember"]),
             read_size_if_given(group["minSubGroup"]), std::nullopt, read_levels(group)});
      }
    }
  }
  if (by_parent.empty()) return;
  by_parent.begin()->second.front()["parent"].reject_value(
      fmt::format("which is not within {} levels of the top.", kMaxSubgroupDepth));
}

void read_topology(const Json& spec, TopologyRules& rules) {
  TopologyRules own = read_levels(spec);
  const std::vector<Json> keys = spec["schedulingConstraints"]["topology"].items();
  if (keys.size() > 1) keys[1].reject("is a second level, which Kerf cannot judge.");
  if (!keys.empty()) own.required_level = keys.front()["key"].text();
  if (rules.conflicts_with(own)) spec.reject("requires another level than kerf.dev/gang-topology.");
  rules.merge(own);
}

}  // namespace

PodGroup decode_pod_group(const Json& object) {
  const Json spec = object["spec"];
  PodGroup group{.name = namespaced_name_of(object),
                 .minimum_resources = read_resource_totals(spec["minResources"]),
                 .queue = spec["queue"].text(),
                 .priority_class = spec["priorityClassName"].text(),
                 .preemptibility = read_kais_mark(spec["preemptibility"])};
  if (!group.preemptibility) group.preemptibility = marked_preemptibility(object["metadata"]);
  GangSpec& gang = group.spec =
      decode_gang_annotations(object["metadata"]["annotations"], group.name);
  gang.minimum = std::max(
      {1, read_size(spec["minMember"]), read_size(spec["schedulingPolicy"]["gang"]["minCount"])});
  gang.minimum_subgroups = read_size_if_given(spec["minSubGroup"]);
  if (const std::int64_t seconds = spec["scheduleTimeoutSeconds"].integer(0, 1LL << 31);
      seconds > 0) {
    gang.timeout = Millis(1000 * seconds);
  }
  read_topology(spec, gang.topology);
  read_volcano_roles(spec, gang);
  read_kai_subgroups(spec["subGroups"], gang);
  if (gang.subgroups.size() + gang.minimum_by_role.size() > kMaxSubgroups) {
    spec.reject(fmt::format("has more than the limit of {} roles and subgroups.", kMaxSubgroups));
    gang = {.minimum = gang.minimum};
  }
  if (const auto problem = object.take_problem()) {
    group.problem = "In its PodGroup, " + problem->message;
  }
  return group;
}

std::string pod_group_warning(const Json& object) {
  const Json spec = object["spec"];
  std::set<std::string_view> ignored;
  if (spec["preemptibility"].exists() && !read_kais_mark(spec["preemptibility"])) {
    ignored.insert("preemptibility");
  }
  for (const std::string_view field :
       {"stalenessGracePeriod", "preemptionDelay", "disruptionMode", "resourceClaims"}) {
    if (spec[field].exists()) ignored.insert(field);
  }
  // decode_pod_group() has reported whatever is invalid.
  object.take_problem();
  return ignored.empty() ? "" : fmt::format("Kerf does not honour {}.", fmt::join(ignored, " or "));
}

}  // namespace kerf
