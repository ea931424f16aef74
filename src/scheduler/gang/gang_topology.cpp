#include "scheduler/gang/gang_topology.h"

#include <algorithm>
#include <ranges>

namespace kerf {

void lift_rules_of_only_role(GangTracker::Gang& gang) {
  const SchedulingPolicy& first = *gang.members.begin()->second.constraints->scheduling;
  const auto has_that_role = [&first](const GangTracker::Member& member) {
    const SchedulingPolicy& own = *member.constraints->scheduling;
    return own.role == first.role && own.role_topology == first.role_topology;
  };
  if (first.role_topology.is_default() || !gang.rules.staged.empty() ||
      !std::ranges::all_of(std::views::values(gang.members), has_that_role)) {
    return;
  }
  const TopologyRules& rules = first.role_topology->rules;
  gang.rules.spec.topology.merge({rules.required_level, rules.preferred_level});
}

bool has_member_groups(const GangTracker::Gang& gang) {
  const auto has_rules = [](const auto& pod) {
    return !pod.constraints->scheduling->role_topology->rules.empty();
  };
  return !gang.spec().topology.segments.empty() ||
         !std::ranges::all_of(gang.spec().subgroups, &TopologyRules::empty, &Subgroup::topology) ||
         std::ranges::any_of(std::views::values(gang.members), has_rules) ||
         std::ranges::any_of(gang.rules.staged, has_rules, &StagedPods::pod);
}

GangSizes::Size size_in_one_domain(const GangTracker::Gang& gang) {
  if (gang.members.size() < 2) return {};
  MilliGpu total;
  const GangTracker::Member* largest = &gang.members.begin()->second;
  for (const auto& [id, member] : gang.members) {
    if (member.state != GangTracker::State::kTerminating) total += member.totals.gpu;
    if (member.totals.gpu > largest->totals.gpu) largest = &member;
  }
  const TopologyRules& own = gang.spec().topology;
  for (const TopologyRules* rules :
       {&largest->constraints->scheduling->role_topology->rules, &own}) {
    for (const SegmentRule& segments : rules->segments) {
      if (!segments.is_required || segments.size == SegmentRule::kAll) continue;
      return {segments.level, std::min(total, largest->totals.gpu * segments.size)};
    }
    if (!rules->required_level.empty()) return {rules->required_level, total};
  }
  return {own.preferred_level, total};
}

}  // namespace kerf
