#include "scheduler/backfill/backfill.h"

#include <algorithm>
#include <vector>

#include "base/containers.h"
#include "scheduler/framework/deadline.h"

namespace kerf {
namespace {

constexpr Millis kAfterAFailedPlan{100};
// At most half of the packed level's domains are drained at once, and at most this many.
constexpr std::size_t kMaxHeads = 10;

}  // namespace

bool Backfill::has_waited_long_enough(const BlockedJob& blocked) const {
  return blocked.since + *deps_.options->keep_room_after <= *deps_.now;
}

std::optional<PodId> Backfill::head_in(const SchedulingUnit& unit) const {
  for (const auto& [id, head] : heads_) {
    if (contains(unit.pods, id, &QueuedPod::id)) return id;
  }
  return std::nullopt;
}

bool Backfill::is_first_head(const SchedulingUnit& unit) const {
  return first_head_ && contains(unit.pods, *first_head_, &QueuedPod::id);
}

Nominator::Handle Backfill::reservation_of(std::optional<PodId> id) const {
  const Head* head = id ? find_or_null(heads_, *id) : nullptr;
  return head != nullptr && contains(deps_.nominator->backfills(), head->reservation)
             ? head->reservation
             : nullptr;
}

bool Backfill::is_large(const Job& job) const {
  const auto goal =
      job.is_confined() && job.required.size() > 1 ? deps_.packer->goal() : std::nullopt;
  return goal && job.total_gpu() >= goal->large_sizes.back();
}

bool Backfill::could_get_quota(const Job& job) const {
  const Quota& quota = *deps_.quota;
  const QueueId queue = job.first().queue;
  if (!quota.holds_anything_that_ends(quota.tree()[queue].path.back())) return false;
  const Request& request = job.first().pod->request;
  if (job.required.size() > 1 || request.gpu.is_none()) {
    return quota.allows_eventually(queue, job.cost(deps_));
  }
  return std::ranges::any_of(
      quota.cost_model().gpu_types(), [&](const CostModel::GpuType& gpu_type) {
        return deps_.placer->index().shape_of(request).accepts(gpu_type.id) &&
               quota.allows_eventually(queue, job.cost(deps_, &gpu_type));
      });
}

// A job that was already waiting when the engine started keeps its age. Otherwise, after a restart
// or in a dry run, smaller jobs would take the room that had been kept for it.
Millis Backfill::start_of_wait(const Pod& pod) const {
  const Millis now = *deps_.now;
  const Millis started = started_at_.value_or(now);
  const bool is_inherited = pod.created != Millis() && pod.created < started &&
                            now < started + *deps_.options->keep_room_after;
  return is_inherited ? pod.created : now;
}

void Backfill::note_waiting(const SchedulingUnit& unit, bool wants_quota,
                            bool is_within_guarantee) {
  if (!deps_.options->keep_room_after) return;
  const auto is_known = [this](QueuedPod one) {
    return blocked_jobs_.find(one.id) != nullptr || deferred_until_.contains(one.id);
  };
  const auto* known = std::ranges::find_if(unit.pods, is_known);
  const QueuedPod queued = known != unit.pods.end() ? *known : unit.pods.front();
  const QueueId queue = unit.job.first().queue;
  if (const Millis* until = find_or_null(deferred_until_, queued.id)) {
    if (*deps_.now < *until) return;
    deferred_until_.erase(queued.id);
  }
  if (wants_quota && !could_get_quota(unit.job)) {
    forget(queued.id);
    return;
  }
  const std::optional<PodId> head = head_in(unit);
  if (const Nominator::Handle own = reservation_of(head);
      own && !wants_quota && !deps_.nominator->remaining_disruption(*own)) {
    // Every pod that the head waited for has ended, and it still does not fit.
    if (own->plan.victims.empty()) {
      defer(queued.id);
      return;
    }
    deps_.nominator->clear(own->first());
  }
  if (wants_quota && head) clear_head(*head);

  const BlockedJob* old = blocked_jobs_.find(queued.id);
  const Millis since = old != nullptr ? old->since : start_of_wait(*queued.pod);
  const bool may_be_a_further_head = !wants_quota && is_large(unit.job);
  const auto blocker =
      wants_quota ? deps_.quota->blocker(queue, unit.job.cost(deps_)) : std::nullopt;
  const bool is_at_own_limit =
      blocker && (blocker->queue == queue || blocker->queue == QueueTree::kRoot);
  // The other queues under a parent may have been refused for this job's sake.
  if (old != nullptr && is_at_own_limit && !old->is_at_own_limit) freed_quota_.insert(queue);
  const bool is_first = blocked_jobs_.put(
      {queued.id, queue, since, wants_quota, is_within_guarantee, queued.pod->priority,
       queued.pod->created, queued.pod->name, may_be_a_further_head, is_at_own_limit});
  if (is_first) note_new_first(queue);
  if ((is_first && first_head_ != queued.id) || (may_be_a_further_head && !head)) {
    set_if_earlier(choose_heads_at_, since + *deps_.options->keep_room_after);
  }
}

void Backfill::forget(PodId id) {
  deferred_until_.erase(id);
  const BlockedJob* known = blocked_jobs_.find(id);
  if (known == nullptr) return;
  const QueueId queue = known->queue;
  if (heads_.contains(id)) clear_head(id);
  if (!blocked_jobs_.erase(id)) return;
  note_new_first(queue);
  freed_quota_.insert(queue);
  set_if_earlier(choose_heads_at_, *deps_.now);
}

void Backfill::clear_head(PodId id) {
  if (const Nominator::Handle own = reservation_of(id)) deps_.nominator->clear(own->first());
  heads_.erase(id);
  if (first_head_ == id) first_head_.reset();
  set_if_earlier(choose_heads_at_, *deps_.now);
}

void Backfill::defer(PodId id) {
  forget(id);
  deferred_until_[id] = *deps_.now + kDeferral;
  choose_heads_at_ = *deps_.now + kAfterAFailedPlan;
}

void Backfill::note_freed_nodes(const std::set<NodeId>& nodes) {
  for (auto& [id, head] : heads_) head.freed_nodes.insert(nodes.begin(), nodes.end());
}

void Backfill::choose_heads_if_due() {
  if (!started_at_) started_at_ = *deps_.now;
  if (!choose_heads_at_ || *choose_heads_at_ > *deps_.now) return;
  choose_heads_at_.reset();
  choose_first_head();
  while (const BlockedJob* next = next_further_head()) heads_.try_emplace(next->id);
}

void Backfill::choose_first_head() {
  const BlockedJob* head = first_head_ ? blocked_jobs_.find(*first_head_) : nullptr;
  const BlockedJob* best = nullptr;
  blocked_jobs_.for_each_first([&](const BlockedJob& first) {
    if (!has_waited_long_enough(first)) {
      set_if_earlier(choose_heads_at_, first.since + *deps_.options->keep_room_after);
      return;
    }
    // Fair order changes all the time, so it is not enough to replace the current head.
    const bool may_be_head =
        head == nullptr ||
        (first.queue == head->queue ? first.priority > head->priority
                                    : first.is_within_guarantee && !head->is_within_guarantee);
    if (!first.wants_quota && may_be_head &&
        (best == nullptr || deps_.order->precedes(first.queue, best->queue))) {
      best = &first;
    }
  });
  if (best == nullptr) return;
  const std::optional<Millis> next_choice = choose_heads_at_;
  if (first_head_) clear_head(*first_head_);
  choose_heads_at_ = next_choice;
  first_head_ = best->id;
  heads_.try_emplace(best->id);
  deps_.queue->requeue(best->id);
}

// The queues take turns, and each offers its first large job that is no head yet.
const BlockedJobs::BlockedJob* Backfill::next_further_head() {
  const BlockedJob* best = nullptr;
  std::map<QueueId, int> heads_by_queue;
  blocked_jobs_.for_large_of_each_queue([&](const BlockedJob& job) {
    const int own = heads_by_queue[job.queue];
    if (heads_.contains(job.id)) {
      ++heads_by_queue[job.queue];
      return true;
    }
    if (!has_waited_long_enough(job)) {
      set_if_earlier(choose_heads_at_, job.since + *deps_.options->keep_room_after);
    } else if (best == nullptr || own < heads_by_queue[best->queue] ||
               (own == heads_by_queue[best->queue] &&
                deps_.order->precedes(job.queue, best->queue))) {
      best = &job;
    }
    return false;
  });
  const auto goal = best != nullptr ? deps_.packer->goal() : std::nullopt;
  const std::size_t domains = goal ? goal->timeline->level().domains().size() : 0;
  return heads_.size() < std::min(kMaxHeads, domains / 2) ? best : nullptr;
}

std::optional<Millis> Backfill::time_left_in(const Nomination& reservation) const {
  const std::optional<Millis> start = deps_.nominator->expected_start(reservation, *deps_.now);
  return start ? std::optional(*start - *deps_.now) : std::nullopt;
}

bool Backfill::ends_in_time(const Nomination& reservation, std::optional<Millis> run_time) const {
  return run_time && time_left_in(reservation) >= run_time;
}

bool Backfill::yields_to_single_pods(const Nomination& reservation) const {
  return !reservation.begins && reservation_of(first_head_).get() != &reservation;
}

}  // namespace kerf
