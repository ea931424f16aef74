#include "scheduler/topology/capacity_counter.h"

#include <algorithm>
#include <limits>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "scheduler/filters/node_rules.h"

namespace kerf {

CapacityCounter::CapacityCounter(const PlacementContext& context, const Job& job,
                                 const std::vector<std::string>& models, Occupancy occupancy,
                                 const NodeSet* among)
    : ledger_(context.ledger), occupancy_(occupancy), among_(among) {
  // Counting cannot foresee that other members replace the required ones, or that a member takes a
  // reservation or a node outside the domain. Such members are left out of the count.
  if (job.has_other_choices()) return;
  const Pod* previous = nullptr;
  const Pod* first = nullptr;
  for (const JobMember& member : job.required) {
    if (occupancy == Occupancy::kCurrent && !member.reservations.empty()) continue;
    const Pod& pod = *member.pod;
    if (job.may_stay_outside(pod)) continue;
    if (previous == nullptr || !are_alike(*previous, pod)) {
      if (kinds_.size() == kMaxKinds) break;
      Kind& kind = kinds_.emplace_back(Kind{restricted_to_models(pod.request, models)});
      kind.shape = context.placer->index().shape_of(kind.request);
      const Affinity& affinity = *pod.constraints->affinity;
      if (selects_nodes(affinity)) kind.selected = ledger_->nodes().selected_by(affinity);
    }
    if (first == nullptr) first = &pod;
    previous = &pod;
    ++kinds_.back().count;
    // An instance that is requested by its profile may be far less than the GPU that it counts as.
    gpu_ += pod.request.pool.is_mig_profile() ? kinds_.back().shape.gpu.total()
                                              : pod.request.total_gpu();
  }
  if (first != nullptr && !job.groups.empty() && !job.has_reservations()) {
    count_groups(context, job, *first);
  }
}

void CapacityCounter::count_groups(const PlacementContext& context, const Job& job,
                                   const Pod& largest) {
  std::vector<std::int64_t> sizes(job.groups.size());
  for (const JobMember& member : job.required) {
    if (!are_alike(*member.pod, largest)) continue;
    // Of the groups around a member that require the same level, only the outermost counts.
    std::map<std::string_view, std::size_t> outermost;
    for (std::size_t i = member.group; i != MemberGroup::kJob; i = job.groups[i].parent) {
      if (job.groups[i].is_required) outermost[job.groups[i].level] = i;
    }
    for (const auto& [level, group] : outermost) ++sizes[group];
  }
  std::map<std::pair<std::string, std::int64_t>, std::int64_t> counts;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 0) ++counts[{job.groups[i].level, sizes[i]}];
  }
  for (const auto& [level_and_size, count] : counts) {
    const auto& [level, size] = level_and_size;
    GroupsNeeded& needed =
        groups_.emplace_back(GroupsNeeded{&context.topology().level(level), size});
    // A larger group takes the room of at least this many smaller ones.
    for (const auto& [other, others] : counts) {
      if (other.first == level) needed.count += others * (other.second / size);
    }
  }
}

template <typename Amount>
std::int64_t CapacityCounter::sum_over(const Domain& domain, std::int64_t enough,
                                       Amount amount) const {
  const std::span<const NodeId> nodes = ledger_->nodes().in_order();
  std::int64_t sum = 0;
  std::size_t visited = 0;
  for (const Rank rank : domain.ranks()) {
    if (sum >= enough) break;
    if (among_ != nullptr && !among_->contains(rank)) continue;
    ++visited;
    sum += amount(rank, occupancy_ == Occupancy::kCurrent ? ledger_->state(nodes[rank])
                                                          : ledger_->empty_state(nodes[rank]));
  }
  ledger_->work().add(1 + (visited / 4));
  return sum;
}

bool CapacityCounter::might_hold_groups(const Domain& domain, const GroupsNeeded& groups) const {
  const Kind& kind = kinds_.front();
  absl::flat_hash_map<DomainId, std::int64_t> room;
  const auto groups_gained = [&](Rank rank, const NodeState& state) -> std::int64_t {
    const std::optional<DomainId> id = groups.level->domain_of(rank);
    if (!id || (kind.selected && !kind.selected->contains(rank))) return 0;
    std::int64_t& own = room[*id];
    const std::int64_t before = own / groups.size;
    own += copies_on(state, kind.shape);
    return (own / groups.size) - before;
  };
  return sum_over(domain, groups.count, groups_gained) >= groups.count;
}

bool CapacityCounter::might_hold(const Domain& domain) const {
  const auto has_room_for = [&](const Kind& kind) {
    const auto copies = [&kind](Rank rank, const NodeState& state) {
      return !kind.selected || kind.selected->contains(rank) ? copies_on(state, kind.shape) : 0;
    };
    return sum_over(domain, kind.count, copies) >= kind.count;
  };
  const auto free_gpu = [](Rank /*rank*/, const NodeState& state) {
    return state.free_gpu.count();
  };
  const auto holds = [&](const GroupsNeeded& groups) { return might_hold_groups(domain, groups); };
  return std::ranges::all_of(kinds_, has_room_for) && std::ranges::all_of(groups_, holds) &&
         sum_over(domain, gpu_.count(), free_gpu) >= gpu_.count();
}

std::int64_t CapacityCounter::roominess(const Domain& domain) const {
  if (kinds_.empty()) return 0;
  return sum_over(domain, std::numeric_limits<std::int64_t>::max(),
                  [this](Rank /*rank*/, const NodeState& state) {
                    return copies_on(state, kinds_.front().shape);
                  });
}

}  // namespace kerf
