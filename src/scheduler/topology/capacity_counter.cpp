#include "scheduler/topology/capacity_counter.h"

#include <algorithm>
#include <limits>
#include <span>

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
    previous = &pod;
    ++kinds_.back().count;
    gpu_ += pod.request.total_gpu();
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
  return std::ranges::all_of(kinds_, has_room_for) &&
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
