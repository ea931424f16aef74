#include "scheduler/preemption/group_estimates.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/containers.h"
#include "base/rounding.h"
#include "scheduler/topology/group_search.h"

namespace kerf {
namespace {

// How many domains are compared for one group.
constexpr std::size_t kGroupDomainsCompared = 8;

class GroupDomainChooser {
 public:
  GroupDomainChooser(const PlacementContext& context, const Job& job, const MembersToPlace& members)
      : context_(context), job_(&job), members_(&members), tree_(job) {
    limits_.of_member.resize(job.required.size());
  }

  std::optional<MemberLimits> run(const NodeSet& nodes) && {
    DomainChoice::Limits all{nodes, nodes_outside(context_, *job_)};
    all.inside_or_outside |= nodes;
    return choose_within(MemberGroup::kJob, all) ? std::optional(std::move(limits_)) : std::nullopt;
  }

 private:
  std::size_t position_of(const JobMember* member) const {
    return static_cast<std::size_t>(member - job_->required.data());
  }

  const MembersToPlace::Kind& kind_of(const JobMember* member) const {
    return *std::prev(std::ranges::upper_bound(members_->kinds, position_of(member), {},
                                               &MembersToPlace::Kind::first));
  }

  // How many members like this one the node could take beside those that are set aside for it.
  std::int64_t copies_left(Rank rank, const JobMember* member) const {
    const NodeId node = context_.ledger->nodes().in_order()[rank];
    const std::int64_t all = copies_on(context_.ledger->empty_state(node), kind_of(member).shape);
    const MilliGpu each = member->pod->request.total_gpu();
    const MilliGpu* taken = find_or_null(set_aside_, rank);
    return taken == nullptr || each == MilliGpu()
               ? all
               : std::max<std::int64_t>(all - divide_rounding_up(taken->count(), each.count()), 0);
  }

  VictimEstimates::Cursor cheapest_nodes(const JobMember* member, const NodeSet& nodes) const {
    const MembersToPlace::Kind& kind = kind_of(member);
    return {*kind.estimates, kind.nodes & nodes, members_->nodes_with_victims};
  }

  // The first few domains to have enough nodes, if nodes are taken in the order of their cost.
  std::vector<std::pair<DisruptionCost, DomainId>> cheapest_domains(std::size_t group,
                                                                    const TopologyLevel& level,
                                                                    const NodeSet& nodes) const {
    const JobMember* first = tree_.members_of(group).front();
    const std::int64_t count = std::ranges::count_if(
        tree_.members_of(group),
        [&](const JobMember* member) { return &kind_of(member) == &kind_of(first); });
    std::map<DomainId, std::pair<DisruptionCost, std::int64_t>> sums;
    std::vector<std::pair<DisruptionCost, DomainId>> complete;
    for (auto cursor = cheapest_nodes(first, nodes & level.labelled());
         complete.size() < kGroupDomainsCompared && cursor.peek() != nullptr; cursor.pop()) {
      const auto& [cost, rank] = *cursor.peek();
      auto& [sum, placed] = sums[*level.domain_of(rank)];
      context_.ledger->work().add(1);
      if (placed == count) continue;
      for (std::int64_t left = copies_left(rank, first); left > 0 && placed < count; --left) {
        sum += cost;
        ++placed;
      }
      if (placed == count) complete.emplace_back(sum, *level.domain_of(rank));
    }
    std::ranges::sort(complete);
    return complete;
  }

  bool choose_for(std::size_t group, DomainChoice::Limits limits) {
    const MemberGroup& rule = job_->groups[group];
    if (!rule.is_required) return choose_within(group, limits);
    const TopologyLevel& level = context_.topology().level(rule.level);
    if (rule.anchor) {
      const Rank rank = context_.ledger->nodes().rank_of(*rule.anchor);
      limits = limits.within(level, level[*level.domain_of(rank)]);
    }
    for (const auto& [cost, id] : cheapest_domains(group, level, limits.inside)) {
      const std::size_t mark = log_.size();
      if (choose_within(group, limits.within(level, level[id]))) return true;
      for (; log_.size() > mark; log_.pop_back()) {
        set_aside_[log_.back().first] -= log_.back().second;
      }
    }
    return false;
  }

  bool choose_within(std::size_t group, const DomainChoice::Limits& limits) {
    const auto works = [&](std::size_t child) { return choose_for(child, limits); };
    if (!std::ranges::all_of(tree_.children_of(group), works)) return false;
    const std::size_t own = limits_.sets.size();
    limits_.sets.push_back(limits.inside);
    limits_.sets.push_back(limits.inside_or_outside);
    std::optional<VictimEstimates::Cursor> cursor;
    const MembersToPlace::Kind* kind = nullptr;
    for (const JobMember* member : tree_.members_of(group)) {
      if (member->group != group) continue;
      limits_.of_member[position_of(member)] = own + (job_->may_stay_outside(*member->pod) ? 1 : 0);
      if (member->pod->request.gpu.is_none()) continue;
      if (kind != &kind_of(member)) {
        kind = &kind_of(member);
        cursor.emplace(cheapest_nodes(member, limits.inside));
      }
      while (cursor->peek() != nullptr && copies_left(cursor->peek()->second, member) == 0) {
        cursor->pop();
      }
      if (cursor->peek() == nullptr) return false;
      log_.emplace_back(cursor->peek()->second, member->pod->request.total_gpu());
      set_aside_[log_.back().first] += log_.back().second;
    }
    return true;
  }

  PlacementContext context_;
  const Job* job_;
  const MembersToPlace* members_;
  GroupTree tree_;
  MemberLimits limits_;
  // The GPUs of each node that earlier groups are expected to take, and the additions to that.
  absl::flat_hash_map<Rank, MilliGpu> set_aside_;
  std::vector<std::pair<Rank, MilliGpu>> log_;
};

}  // namespace

std::optional<MemberLimits> choose_group_domains(const PlacementContext& context, const Job& job,
                                                 const MembersToPlace& members,
                                                 const NodeSet& nodes) {
  return GroupDomainChooser(context, job, members).run(nodes);
}

}  // namespace kerf
