#include "scheduler/queue/nominator.h"

#include <limits>

namespace kerf {

void Earmarks::put(Earmark earmark) {
  const auto handle = std::make_shared<const Earmark>(std::move(earmark));
  const bool is_backfill = handle->kind == Earmark::Kind::kBackfill;
  for (auto [node, booking] : handle->plan.seats) {
    booking.tenure = is_backfill ? Tenure::kEarmarked : Tenure::kNominated;
    residents_->add_earmark(node, booking);
    by_pod_[booking.pod] = handle;
  }
  if (is_backfill) backfill_ = handle;
  if (handle->kind != Earmark::Kind::kNomination) return;
  nominations_.emplace(handle->queue, handle->priority, handle->first());
  for (const auto& victim : handle->plan.victims) {
    by_victim_.emplace(victim.booking.pod, handle->first());
  }
}

Earmarks::Handle Earmarks::drop(PodId pod) {
  Handle handle = of(pod);
  if (!handle) return handle;
  for (const auto& [node, booking] : handle->plan.seats) {
    residents_->remove_earmark(node, booking.pod);
    by_pod_.erase(booking.pod);
  }
  if (handle == backfill_) backfill_.reset();
  nominations_.erase({handle->queue, handle->priority, handle->first()});
  for (const auto& victim : handle->plan.victims) {
    by_victim_.erase({victim.booking.pod, handle->first()});
  }
  return handle;
}

Earmarks::Handle Earmarks::of(PodId pod) const {
  const auto entry = by_pod_.find(pod);
  return entry != by_pod_.end() ? entry->second : nullptr;
}

std::vector<Earmarks::Handle> Earmarks::nominations_below(QueueId queue,
                                                          std::int32_t priority) const {
  std::vector<Handle> below;
  const auto end = nominations_.lower_bound({queue, priority, PodId()});
  for (auto one =
           nominations_.lower_bound({queue, std::numeric_limits<std::int32_t>::min(), PodId()});
       one != end; ++one) {
    below.push_back(of(std::get<PodId>(*one)));
  }
  return below;
}

std::vector<PodId> Earmarks::waiting_for(PodId victim) const {
  std::vector<PodId> pods;
  for (auto one = by_victim_.lower_bound({victim, PodId()});
       one != by_victim_.end() && one->first == victim; ++one) {
    pods.push_back(one->second);
  }
  return pods;
}

std::optional<Loss> Earmarks::loss_to_come(const Earmark& earmark) const {
  std::optional<Loss> sum;
  for (const Victims::Victim& victim : earmark.plan.victims) {
    if (!residents_->contains(victim.booking.pod)) continue;
    if (!sum) sum.emplace();
    *sum += victim.loss;
  }
  return sum;
}

void Earmarks::lift(const Earmark& earmark, Transaction& transaction) {
  for (const auto& [node, booking] : earmark.plan.seats) transaction.release(booking.pod, node);
}

}  // namespace kerf
