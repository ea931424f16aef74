#include "scheduler/queue/nominator.h"

#include <algorithm>
#include <limits>

#include "base/containers.h"

namespace kerf {

PodId Nomination::first() const {
  for (const auto& [node, booking] : plan.assignments) {
    if (kind == Kind::kAbsentMembers || !is_an_absent_member(booking.pod)) return booking.pod;
  }
  return plan.assignments.front().second.pod;
}

void Nominator::put(Nomination nomination) {
  const auto handle = std::make_shared<const Nomination>(std::move(nomination));
  const bool is_backfill = handle->kind == Nomination::Kind::kBackfill;
  for (auto [node, booking] : handle->plan.assignments) {
    booking.state = is_backfill ? BookingState::kBackfillReserved : BookingState::kNominated;
    cache_->add_nomination(node, booking);
    by_pod_[booking.pod] = handle;
  }
  if (is_backfill) backfills_.push_back(handle);
  if (is_backfill || handle->kind == Nomination::Kind::kRetry) return;
  preemptions_.emplace(handle->queue, handle->priority, handle->first());
  for (const auto& victim : handle->plan.victims) {
    by_victim_.emplace(victim.booking.pod, handle->first());
  }
}

Nominator::Handle Nominator::clear(PodId pod) {
  Handle handle = of(pod);
  if (!handle) return handle;
  for (const auto& [node, booking] : handle->plan.assignments) {
    cache_->remove_nomination(node, booking.pod);
    by_pod_.erase(booking.pod);
  }
  std::erase(backfills_, handle);
  preemptions_.erase({handle->queue, handle->priority, handle->first()});
  for (const auto& victim : handle->plan.victims) {
    by_victim_.erase({victim.booking.pod, handle->first()});
  }
  return handle;
}

void Nominator::clear_and_requeue(PodId pod) {
  if (const Handle cleared = clear(pod)) {
    for (const auto& [node, booking] : cleared->plan.assignments) queue_->requeue(booking.pod);
    if (cleared->kind != Nomination::Kind::kAbsentMembers) return;
    displaced_gangs_.insert(cleared->plan.assignments.front().second.constraints->scheduling->gang);
  }
}

Nominator::Handle Nominator::of(PodId pod) const {
  const auto entry = by_pod_.find(pod);
  return entry != by_pod_.end() ? entry->second : nullptr;
}

std::vector<Nominator::Handle> Nominator::of(std::span<const QueuedPod> pods,
                                             std::span<const PodId> absent) const {
  std::vector<Handle> all;
  if (empty()) return all;
  const auto add = [&](PodId id) {
    Handle one = of(id);
    if (one && !contains(all, one)) all.push_back(std::move(one));
  };
  std::ranges::for_each(absent, add);
  std::ranges::for_each(pods, add, &QueuedPod::id);
  return all;
}

bool Nominator::is_any_nominated(std::span<const QueuedPod> pods) const {
  return std::ranges::any_of(pods, [this](QueuedPod queued) {
    const Handle own = of(queued.id);
    return own && own->kind != Nomination::Kind::kBackfill;
  });
}

std::vector<Nominator::Handle> Nominator::preemptions_below(QueueId queue,
                                                            std::int32_t priority) const {
  std::vector<Handle> below;
  const auto end = preemptions_.lower_bound({queue, priority, PodId()});
  for (auto one =
           preemptions_.lower_bound({queue, std::numeric_limits<std::int32_t>::min(), PodId()});
       one != end; ++one) {
    below.push_back(of(std::get<PodId>(*one)));
  }
  return below;
}

std::vector<Nominator::Handle> Nominator::preemptions() const {
  std::vector<Handle> all;
  for (const auto& [queue, priority, pod] : preemptions_) {
    if (Handle one = of(pod); one->kind == Nomination::Kind::kPreemption) {
      all.push_back(std::move(one));
    }
  }
  return all;
}

std::vector<PodId> Nominator::waiting_for(PodId victim) const {
  std::vector<PodId> pods;
  for (auto one = by_victim_.lower_bound({victim, PodId()});
       one != by_victim_.end() && one->first == victim; ++one) {
    pods.push_back(one->second);
  }
  return pods;
}

std::optional<DisruptionCost> Nominator::remaining_disruption(const Nomination& nomination) const {
  std::optional<DisruptionCost> sum;
  for (const Victim& victim : nomination.plan.victims) {
    if (!cache_->contains(victim.booking.pod)) continue;
    if (!sum) sum.emplace();
    *sum += victim.disruption;
  }
  return sum;
}

std::optional<Millis> Nominator::expected_start(const Nomination& reservation, Millis now) const {
  if (reservation.begins > now) return reservation.begins;
  const std::optional<DisruptionCost> remaining = remaining_disruption(reservation);
  if (!remaining || remaining->gone_by == DisruptionCost::kUnknown || remaining->gone_by < now) {
    return std::nullopt;
  }
  return remaining->gone_by;
}

void Nominator::unbook(const Nomination& nomination, Transaction& transaction) {
  for (const auto& [node, booking] : nomination.plan.assignments) {
    transaction.release(booking.pod, node);
  }
}

void Nominator::unbook_all(std::span<const Handle> nominations, Transaction& transaction) {
  for (const Handle& nomination : nominations) unbook(*nomination, transaction);
}

}  // namespace kerf
