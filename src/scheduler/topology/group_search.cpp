#include "scheduler/topology/group_search.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

namespace kerf {

GroupTree::GroupTree(const Job& job) : children_(job.groups.size()), members_(job.groups.size()) {
  std::vector<MilliGpu> gpus(job.groups.size());
  for (const JobMember& member : job.required) {
    for (std::size_t group = member.group;; group = job.groups[group].parent) {
      members_[group].push_back(&member);
      gpus[group] += member.pod->request.total_gpu();
      if (group == MemberGroup::kJob) break;
      if (members_[group].size() == 1) children_[job.groups[group].parent].push_back(group);
    }
  }
  // A group that has placed members has no choice of domain, so it goes before all others.
  for (std::vector<std::size_t>& children : children_) {
    std::ranges::stable_sort(children, std::greater(), [&](std::size_t group) {
      return std::pair(job.groups[group].anchor.has_value(), gpus[group]);
    });
  }
}

bool any_group_choice(const PlacementContext& context, const Job& job, const GroupTree& tree,
                      std::size_t group, const DomainChoice& outer,
                      absl::FunctionRef<bool(const DomainChoice&)> visit) {
  const MemberGroup& rule = job.groups[group];
  ClusterIndex& cluster = context.placer->cluster();
  const TopologyLevel& level = context.topology().level(rule.level);
  const Topology::Nested levels_under = context.topology().levels_under(rule.level);
  const std::span<const JobMember* const> members = tree.members_of(group);
  RoomWanted wanted = RoomWanted::of(members, outer.model_names);
  wanted.neighbours = job.neighbours;
  const auto needed = std::ranges::count_if(members, [&](const JobMember* member) {
    return member->reservations.empty() && are_alike(*member->pod, *members.front()->pod);
  });
  const std::shared_ptr<const DomainRoom> room = cluster.room_for(wanted.request, level);
  const DomainChoice::Limits limits = outer.limits(context, job);

  std::vector<bool> is_seen(level.domains().size());
  const auto visit_once = [&](DomainId id) {
    if (is_seen[id.index()] || room->of(id) < needed) return false;
    is_seen[id.index()] = true;
    return visit({fill_order(cluster, level[id], levels_under, wanted), outer.model_names,
                  limits.within(level, level[id])});
  };
  if (rule.anchor) {
    if (visit_once(*level.domain_of(cluster.nodes().rank_of(*rule.anchor)))) return true;
    if (rule.is_required) return false;
  }
  const Domain* everywhere = &cluster.nodes().whole_cluster().domains().front();
  for (const Domain* part :
       outer.domains.empty() ? std::span(&everywhere, 1) : std::span(outer.domains)) {
    std::vector<DomainId> ids = domains_meeting(level, *part);
    context.ledger->work().add(1 + (part->ranks().size() / 8));
    std::erase_if(ids, [&](DomainId id) { return room->of(id) < needed; });
    std::ranges::stable_sort(ids, {}, [&room](DomainId id) { return room->of(id); });
    if (std::ranges::any_of(ids, visit_once)) return true;
  }
  return !rule.is_required && visit(outer);
}

GroupDomains::GroupDomains(const PlacementContext& context, const Job& job)
    : job_(&job), rules_(std::max<std::size_t>(job.groups.size(), 1)) {
  const auto require = [&](Rule& rule, const std::string& level, std::optional<NodeId> anchor) {
    if (level.empty()) return;
    rule.level = &context.topology().level(level);
    const auto domain =
        anchor ? rule.level->domain_of(context.ledger->nodes().rank_of(*anchor)) : std::nullopt;
    if (!domain) return;
    rule.domain = *domain;
    rule.members = 1;
  };
  require(rules_[MemberGroup::kJob], job.topology.required_level,
          job.anchor ? std::optional(job.anchor->node) : std::nullopt);
  for (std::size_t i = 1; i < job.groups.size(); ++i) {
    const MemberGroup& group = job.groups[i];
    rules_[i].parent = group.parent;
    if (group.is_required) require(rules_[i], group.level, group.anchor);
  }
}

void GroupDomains::for_each_rule(const JobMember& member,
                                 absl::FunctionRef<void(std::size_t)> visit) const {
  for (std::size_t group = job_->groups.empty() ? MemberGroup::kJob : member.group;;
       group = rules_[group].parent) {
    if (rules_[group].level != nullptr) visit(group);
    if (group == MemberGroup::kJob) return;
  }
}

bool GroupDomains::allow(const JobMember& member, Rank node) const {
  bool is_allowed = true;
  for_each_rule(member, [&](std::size_t group) {
    const Rule& rule = rules_[group];
    const std::optional<DomainId> own = rule.level->domain_of(node);
    is_allowed &=
        own ? rule.members == 0 || *own == rule.domain : job_->may_stay_outside(*member.pod);
  });
  return is_allowed;
}

void GroupDomains::count(const JobMember& member, Rank node, int sign) {
  for_each_rule(member, [&](std::size_t group) {
    Rule& rule = rules_[group];
    const std::optional<DomainId> own = rule.level->domain_of(node);
    if (!own) return;
    rule.domain = *own;
    rule.members += sign;
  });
}

}  // namespace kerf
