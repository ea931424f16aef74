#include "scheduler/backfill/dated_reservations.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace kerf {
namespace {

constexpr Millis kBetweenSearches{10'000};

}  // namespace

void DatedReservations::note_waiting(PodId id, const PodConstraints& pod) {
  const std::optional<ReservationSpec>& reservation = pod.scheduling->reservation;
  if (!reservation) return;
  by_id_.erase(id);
  if (reservation->begins) by_id_[id] = {*reservation->begins};
}

void DatedReservations::note_freed(const std::string& node) {
  if (!by_id_.empty()) freed_.insert(node);
}

// Room that has just become free is looked at before a waiting pod takes it. All nodes are searched
// only now and then.
NodeSet DatedReservations::nodes_to_search(const Entry& entry) const {
  const Ledger& ledger = *deps_.ledger;
  if (*deps_.now >= entry.next_plan_at) return ledger.nodes().all();
  NodeSet nodes = ledger.nodes().none();
  for (const std::string& name : freed_) {
    if (const auto node = ledger.find_node(name)) nodes.insert(ledger.nodes().rank_of(*node));
  }
  return nodes;
}

void DatedReservations::plan(PodId id, const Job& job, Entry& entry) const {
  const Nominator::Handle old = deps_.nominator->of(id);
  const auto free_at = [&](const std::optional<DisruptionCost>& waiting) {
    if (!waiting || waiting->pods == 0) return entry.begins;
    return waiting->gone_by < *deps_.now ? DisruptionCost::kUnknown
                                         : std::max(waiting->gone_by, entry.begins);
  };
  const Millis old_free_at = old ? free_at(deps_.nominator->remaining_disruption(*old)) : Millis();
  const bool searches_all = *deps_.now >= entry.next_plan_at;
  if ((!searches_all && freed_.empty()) ||
      (old && (old->kind != Nomination::Kind::kBackfill || old_free_at == entry.begins))) {
    return;
  }
  const NodeSet nodes = nodes_to_search(entry);
  // The room of another job's backfill reservation is a last resort.
  std::vector<Nominator::Handle> ignored;
  if (old) ignored.push_back(old);
  std::optional<Plan> plan = deps_.backfill->plan_for(job, nodes, ignored);
  if (!plan && !old) {
    std::ranges::copy_if(deps_.nominator->backfills(), std::back_inserter(ignored),
                         [](const Nominator::Handle& one) { return !one->begins; });
    plan = deps_.backfill->plan_for(job, nodes, ignored);
  }
  if (searches_all && (!plan || free_at(plan->disruption) != entry.begins)) {
    entry.next_plan_at = *deps_.now + kBetweenSearches;
  }
  if (!plan || (old && free_at(plan->disruption) >= old_free_at)) return;
  for (const Nominator::Handle& one : ignored) {
    if (one == old || one->plan.uses_any_of(plan->nodes())) deps_.nominator->clear(one->first());
  }
  deps_.nominator->put({.kind = Nomination::Kind::kBackfill,
                        .queue = job.first().queue,
                        .priority = job.priority(),
                        .plan = std::move(*plan),
                        .begins = entry.begins});
}

void DatedReservations::update() {
  std::erase_if(by_id_,
                [this](const auto& one) { return deps_.queue->find(one.first) == nullptr; });
  std::vector<std::pair<Millis, PodId>> earliest;
  earliest.reserve(by_id_.size());
  for (const auto& [id, entry] : by_id_) {
    if (!deps_.queue->is_assumed(id)) earliest.emplace_back(entry.begins, id);
  }
  std::ranges::sort(earliest);
  const Quota& quota = *deps_.quota;
  std::map<QueueId, Amounts> held;
  for (std::size_t position = 0; position < earliest.size(); ++position) {
    const PodId id = earliest[position].second;
    bool may_hold = position < kMaxHeld;
    if (may_hold) {
      const SchedulingUnit unit = deps_.gang_admission->unit_of(id);
      may_hold = !unit.refusal || unit.refusal->reason == Reason::kBeginsLater;
      if (may_hold && quota.is_enabled()) {
        const QueueId queue = unit.job.first().queue;
        Amounts total = held.try_emplace(queue, quota.cost_model().zero()).first->second;
        add_to(total, unit.job.cost(deps_));
        may_hold = quota.is_below_limits(queue, total);
        if (may_hold) held[queue] = std::move(total);
      }
      if (may_hold) plan(id, unit.job, by_id_.at(id));
    }
    if (const Nominator::Handle own = deps_.nominator->of(id); !may_hold && own && own->begins) {
      deps_.nominator->clear(id);
    }
  }
  freed_.clear();
}

}  // namespace kerf
