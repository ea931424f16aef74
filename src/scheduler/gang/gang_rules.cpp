#include "scheduler/gang/gang_rules.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {
namespace {

void take_size(PodGroup& merged, const GangSpec& source) {
  GangSpec& spec = merged.spec;
  spec.minimum = source.minimum;
  spec.minimum_by_role = source.minimum_by_role;
  spec.subgroups = source.subgroups;
  spec.minimum_subgroups = source.minimum_subgroups;
  spec.may_start_in_part = source.may_start_in_part;
}

void add_settings(PodGroup& merged, const GangSpec& source) {
  GangSpec& spec = merged.spec;
  if (spec.topology.conflicts_with(source.topology) && merged.problem.empty()) {
    merged.problem = fmt::format(
        "Its pods, PodGroup and owner require both the topology level {} and {}. Keep one.",
        in_quotes(spec.topology.required_level), in_quotes(source.topology.required_level));
  }
  const std::vector<SegmentRule>& own = spec.topology.segments;
  const std::vector<SegmentRule>& other = source.topology.segments;
  if (!own.empty() && !other.empty() && own != other && merged.problem.empty()) {
    merged.problem = "Its pods, PodGroup and owner ask for different segments. Keep one rule.";
  }
  spec.inherit(source);
}

void add_group(PodGroup& merged, const PodGroup& source) {
  if (merged.spec.minimum == 0) {
    merged.name = source.name;
    take_size(merged, source.spec);
    if (merged.problem.empty()) merged.problem = source.problem;
  }
  add_settings(merged, source.spec);
  append(merged.staged, source.staged);
  if (merged.minimum_resources == ResourceTotals()) {
    merged.minimum_resources = source.minimum_resources;
  }
  if (!merged.pod_count) merged.pod_count = source.pod_count;
  merged.has_gated_pods |= source.has_gated_pods;
  merged.is_winding_down |= source.is_winding_down;
}

}  // namespace

PodGroup merge_gang_rules(const std::string& gang, std::span<const GangSpec* const> of_pods,
                          const ObjectStore& object_store) {
  PodGroup merged;
  if (!of_pods.empty()) {
    const GangSpec& largest = **std::ranges::max_element(of_pods, {}, &GangSpec::minimum);
    take_size(merged, largest);
    add_settings(merged, largest);
  }
  for (const GangSpec* own : of_pods) add_settings(merged, *own);

  std::vector<const PodGroup*> groups;
  object_store.for_each_under<PodGroup>(gang + '@',
                                        [&](const PodGroup& group) { groups.push_back(&group); });
  std::ranges::reverse(groups);
  std::ranges::stable_partition(
      groups, [](const PodGroup* group) { return !group->name.ends_with(PodGroup::kOwnerLetter); });
  for (const PodGroup* group : groups) add_group(merged, *group);

  GangSpec& spec = merged.spec;
  if (spec.minimum == 0 && merged.problem.empty()) {
    merged.problem = "None of its pods gives its size, and it has no PodGroup.";
  }
  if (merged.pod_count && spec.minimum <= merged.pod_count->at_most) {
    spec.minimum = std::min(spec.minimum, std::max(merged.pod_count->now, 1));
  }
  // Templates say more about the pods to come than a total does.
  if (!merged.staged.empty()) merged.minimum_resources = {};
  // A gang is in its own group exactly once, whatever its objects say.
  if (!spec.group.empty()) spec.group.push_back(gang);
  std::ranges::sort(spec.group);
  spec.group.erase(std::ranges::unique(spec.group).begin(), spec.group.end());
  return merged;
}

}  // namespace kerf
