// The part of Backfill that reserves quota for the first blocked job of each queue.

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "base/containers.h"
#include "scheduler/backfill/backfill.h"

namespace kerf {

void Backfill::note_new_first(QueueId queue) {
  reserved_quota_.erase(queue);
  reserved_under_.clear();
  firsts_by_parent_.reset();
}

bool Backfill::reserves_quota(const BlockedJob& first) const {
  return has_waited_long_enough(first) && (first.wants_quota || reservation_of(first_head_));
}

ReservedQuota& Backfill::reserved_for(const BlockedJob& first, CachedReservedQuota& cached) const {
  if (cached.id != first.id || cached.generation != deps_.quota->generation()) {
    const SchedulingUnit unit = deps_.gang_admission->unit_of(first.id);
    cached = {first.id, deps_.quota->generation(), {first.name, deps_.quota->cost_model().zero()}};
    if (!unit.refusal) cached.reserved.cost = unit.job.cost(deps_);
  }
  return cached.reserved;
}

const ReservedQuota* Backfill::quota_reserved_by_siblings(QueueId queue,
                                                          const SchedulingUnit* unit) {
  const Quota& quota = *deps_.quota;
  const auto parents_of = [&quota](QueueId id) {
    return std::span(quota.tree()[id].path).subspan(1);
  };
  const auto has_a_limit = [&quota](QueueId id) { return !quota.tree()[id].spec.limit.empty(); };
  if (quota.tree()[queue].path.empty() || std::ranges::none_of(parents_of(queue), has_a_limit) ||
      (unit != nullptr ? quota.guarantees_covering(queue, unit->job.cost(deps_)) % 2 != 0
                       : quota.has_idle_guarantee(queue))) {
    return nullptr;
  }
  if (std::exchange(firsts_generation_, quota.generation()) != quota.generation() ||
      !firsts_by_parent_) {
    std::vector<const BlockedJob*> firsts;
    blocked_jobs_.for_each_first([&](const BlockedJob& first) {
      if (!first.is_at_own_limit && !quota.tree()[first.queue].path.empty() &&
          !quota.tree()[first.queue].is_over_budget) {
        firsts.push_back(&first);
      }
    });
    deps_.ledger->work().add(firsts.size());
    std::ranges::sort(firsts, {},
                      [](const BlockedJob* one) { return std::tie(one->since, one->id); });
    firsts_by_parent_.emplace();
    for (const BlockedJob* first : firsts) {
      for (const QueueId parent : parents_of(first->queue)) {
        if (has_a_limit(parent)) (*firsts_by_parent_)[parent].push_back(first->id);
      }
    }
  }
  const ReservedQuota* all = nullptr;
  for (const QueueId parent : parents_of(queue)) {
    const std::vector<PodId>* firsts = find_or_null(*firsts_by_parent_, parent);
    if (firsts == nullptr) continue;
    const auto oldest = std::ranges::find_if(*firsts, [this](PodId id) {
      return blocked_jobs_.find(id)->wants_quota || first_head_ == id;
    });
    const BlockedJob* first = oldest != firsts->end() ? blocked_jobs_.find(*oldest) : nullptr;
    if (first == nullptr || first->queue == queue || !reserves_quota(*first)) continue;
    ReservedQuota& reserved = reserved_for(*first, reserved_under_[parent]);
    reserved.under = parent;
    reserved.further = std::exchange(all, &reserved);
  }
  return all;
}

const ReservedQuota* Backfill::quota_reserved_in(QueueId queue, const SchedulingUnit* unit) {
  if (!deps_.quota->is_enabled()) return nullptr;
  // A job that ends before the first head can start has given its quota back by then.
  const Nominator::Handle reservation = reservation_of(first_head_);
  const bool ends_before_the_head =
      unit != nullptr && reservation && ends_in_time(*reservation, unit->job.run_time());
  const bool is_exempt = unit != nullptr && (is_first_head(*unit) || ends_before_the_head);
  const ReservedQuota* by_siblings = is_exempt ? nullptr : quota_reserved_by_siblings(queue, unit);
  const BlockedJob* first = blocked_jobs_.first_of(queue);
  if (first == nullptr || !reserves_quota(*first)) return by_siblings;
  if (unit != nullptr &&
      (!first->precedes(unit->pods.front()) || contains(unit->pods, first->id, &QueuedPod::id) ||
       (first_head_ == first->id && ends_before_the_head))) {
    return by_siblings;
  }
  ReservedQuota& own = reserved_for(*first, reserved_quota_[queue]);
  own.further = by_siblings;
  return &own;
}

std::vector<std::pair<QueueId, PodId>> Backfill::firsts_wanting_quota() const {
  std::vector<std::pair<QueueId, PodId>> firsts;
  blocked_jobs_.for_each_first([&firsts](const BlockedJob& first) {
    if (first.wants_quota) firsts.emplace_back(first.queue, first.id);
  });
  return firsts;
}

}  // namespace kerf
