#include "scheduler/gang/member_groups.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/rounding.h"
#include "base/text.h"

namespace kerf {
namespace {

// Builds the groups of one gang.
class GroupBuilder {
 public:
  GroupBuilder(const PlacementContext& context, const GangTracker::Gang& gang, Job& job)
      : context_(context), gang_(&gang), job_(&job), tree_(gang.placed_tree) {}

  std::optional<std::string> run() && {
    std::vector<JobMember*> members;
    for (JobMember& member : job_->required) members.push_back(&member);
    for (JobMember& member : job_->extra_members) members.push_back(&member);
    std::erase_if(members, [this](const JobMember* member) {
      return member->pod->constraints->scheduling->gang != gang_->name;
    });
    find_unranked(members);
    for (auto& [scope, numbering] : unranked_) number_placed(scope, numbering);
    for (JobMember* member : members) {
      if (auto problem = add(*member)) return problem;
    }
    for (const auto& [id, member] : gang_->members) {
      if (member.is_placed()) anchor_at(id, member);
    }
    return std::nullopt;
  }

 private:
  // A rule for segments counts the ranks of the whole gang, or of one role.
  using Scope = std::optional<std::string_view>;

  // Identifies a group. The numbers are those of a subgroup, or of a segment's size and position.
  struct Key {
    Scope role;
    std::string_view level;
    bool is_required = true;
    bool is_a_segment = false;
    std::int64_t size_or_vertex = 0;
    std::int64_t position = 0;

    auto operator<=>(const Key&) const = default;
  };

  // Stands in for the ranks of a scope.
  struct Numbering {
    std::map<PodId, std::int64_t> of_placed;
    std::deque<std::pair<std::int64_t, std::int64_t>> skipped;  // Half-open ranges, none empty.
    std::int64_t end = 0;

    std::int64_t take_next() {
      if (skipped.empty()) return end++;
      const std::int64_t next = skipped.front().first++;
      if (next + 1 == skipped.front().second) skipped.pop_front();
      return next;
    }
  };

  bool takes_part_in_segments(MilliGpu gpus) const { return gpus > MilliGpu() || !job_->has_gpus; }

  // Where a rank is missing or repeated, the members are numbered in the job's order instead.
  void find_unranked(std::span<JobMember* const> members) {
    std::set<std::pair<Scope, int>> seen;
    for (const JobMember* member : members) {
      const PodConstraints& pod = *member->pod->constraints;
      if (!takes_part_in_segments(member->pod->request.total_gpu())) continue;
      for (const Scope scope : {Scope(), Scope(pod.scheduling->role)}) {
        if (segments_of(scope, pod).empty()) continue;
        if (!pod.rank || !seen.emplace(scope, *pod.rank).second) unranked_.try_emplace(scope);
      }
    }
  }

  const std::vector<SegmentRule>& segments_of(Scope scope, const PodConstraints& pod) const {
    return (scope ? pod.scheduling->role_topology->rules : gang_->spec().topology).segments;
  }

  // Numbers the placed members domain by domain, and begins a segment with each domain. The numbers
  // that this skips belong to the members that those segments lack.
  void number_placed(Scope scope, Numbering& numbering) const {
    std::map<std::optional<DomainId>, std::vector<PodId>> by_domain;
    std::int64_t size = 1;
    for (const auto& [id, member] : gang_->members) {
      const PodConstraints& pod = *member.constraints;
      const std::vector<SegmentRule>& rules = segments_of(scope, pod);
      const auto node = member.is_placed() ? context_.ledger->find_node(member.node) : std::nullopt;
      if (!node || rules.empty() || (scope && *scope != pod.scheduling->role) ||
          !takes_part_in_segments(member.totals.gpu)) {
        continue;
      }
      const SegmentRule& smallest =
          *std::ranges::min_element(rules, {}, [](const SegmentRule& one) {
            return std::tuple(one.size == SegmentRule::kAll, !one.is_required, one.size);
          });
      size = std::max(smallest.size, 1);
      const TopologyLevel& level = context_.topology().level(smallest.level);
      by_domain[level.domain_of(context_.ledger->nodes().rank_of(*node))].push_back(id);
    }
    for (const auto& [domain, ids] : by_domain) {
      for (const PodId id : ids) numbering.of_placed[id] = numbering.end++;
      const std::int64_t next_segment = divide_rounding_up(numbering.end, size) * size;
      if (next_segment > numbering.end) numbering.skipped.emplace_back(numbering.end, next_segment);
      numbering.end = next_segment;
    }
  }

  // The pod's position among the ranks of the scope. `placed` is its id if it has a node.
  std::optional<std::int64_t> position_in(Scope scope, const PodConstraints& pod,
                                          std::optional<PodId> placed) {
    if (Numbering* numbering = find_or_null(unranked_, scope)) {
      return placed ? numbering->of_placed[*placed] : numbering->take_next();
    }
    if (!pod.rank) return std::nullopt;
    return *pod.rank - (scope ? pod.scheduling->role_topology->first_rank : 0);
  }

  static void add_levels(const TopologyRules& rules, Key key, std::vector<Key>& keys) {
    for (const std::string* level : {&rules.required_level, &rules.preferred_level}) {
      key.level = *level;
      key.is_required = level == &rules.required_level;
      if (!level->empty()) keys.push_back(key);
    }
  }

  // The groups that the pod is in, the outermost first.
  std::vector<Key> keys_of(const PodConstraints& pod, MilliGpu gpus, std::optional<PodId> placed) {
    const Scope role(pod.scheduling->role);
    const TopologyRules& of_role = pod.scheduling->role_topology->rules;
    std::vector<Key> keys;
    std::vector<Key> segments;
    for (const Scope scope : {Scope(), role}) {
      const std::vector<SegmentRule>& rules = segments_of(scope, pod);
      const std::optional<std::int64_t> position = !rules.empty() && takes_part_in_segments(gpus)
                                                       ? position_in(scope, pod, placed)
                                                       : std::nullopt;
      for (const SegmentRule& rule : rules) {
        if (rule.size == SegmentRule::kAll) {
          keys.push_back({scope, rule.level, rule.is_required, true});
        } else if (position) {
          segments.push_back(
              {scope, rule.level, rule.is_required, true, rule.size, *position / rule.size});
        }
      }
    }
    for (const auto& [vertex, rules] : tree_.topology_around(tree_.vertex_of(pod))) {
      add_levels(*rules, {.size_or_vertex = static_cast<std::int64_t>(vertex)}, keys);
    }
    add_levels(of_role, {.role = role}, keys);
    std::ranges::stable_sort(segments, std::greater(), [](const Key& key) {
      return std::pair(key.size_or_vertex, key.is_required);
    });
    append(keys, segments);
    return keys;
  }

  std::string describe(const Key& key) const {
    if (key.is_a_segment && key.size_or_vertex != SegmentRule::kAll) {
      return "each segment of " + count_of(static_cast<std::size_t>(key.size_or_vertex), "pod");
    }
    if (key.role && !key.role->empty()) return "the role " + in_quotes(*key.role);
    if (key.role || key.is_a_segment) return "all its pods";
    return "the subgroup " +
           in_quotes(tree_.name_of(static_cast<GangTree::Vertex>(key.size_or_vertex)));
  }

  std::optional<std::string> add(JobMember& member) {
    std::vector<MemberGroup>& groups = job_->groups;
    member.group = MemberGroup::kJob;
    for (const Key& key :
         keys_of(*member.pod->constraints, member.pod->request.total_gpu(), std::nullopt)) {
      if (groups.empty()) groups.emplace_back();
      const auto [entry, is_new] = groups_.try_emplace(key, groups.size());
      if (is_new) {
        groups.push_back({member.group, describe(key), std::string(key.level), key.is_required});
      }
      if (groups[entry->second].parent != member.group) {
        return fmt::format(
            "Its topology rule for {} overlaps another rule in part. Make each segment lie within "
            "one larger segment, role or subgroup.",
            describe(key));
      }
      member.group = entry->second;
    }
    return std::nullopt;
  }

  void anchor_at(PodId id, const GangTracker::Member& member) {
    const std::optional<NodeId> node = context_.ledger->find_node(member.node);
    if (!node) return;
    for (const Key& key : keys_of(*member.constraints, member.totals.gpu, id)) {
      const std::size_t* position = find_or_null(groups_, key);
      MemberGroup* group = position != nullptr ? &job_->groups[*position] : nullptr;
      if (group == nullptr || group->anchor) continue;
      const TopologyLevel& level = context_.topology().level(group->level);
      if (level.domain_of(context_.ledger->nodes().rank_of(*node))) group->anchor = node;
    }
  }

  PlacementContext context_;
  const GangTracker::Gang* gang_;
  Job* job_;
  GangTree tree_;
  std::map<Scope, Numbering> unranked_;  // The scopes whose ranks cannot be used.
  std::map<Key, std::size_t> groups_;
};

}  // namespace

std::optional<std::string> add_member_groups(const PlacementContext& context,
                                             std::span<const GangTracker::Gang* const> gangs,
                                             Job& job) {
  for (const GangTracker::Gang* gang : gangs) {
    if (!gang->has_member_groups) continue;
    context.ledger->work().add(5 * gang->members.size());
    if (auto problem = GroupBuilder(context, *gang, job).run()) return problem;
  }
  return std::nullopt;
}

}  // namespace kerf
