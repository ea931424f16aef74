#include "scheduler/limits/time_limits.h"

#include <algorithm>
#include <vector>

namespace kerf {

const QueueTree::Branch* TimeLimits::queue_that_limits(const PodConstraints& pod) const {
  if (!is_in_use_ || !pod.scheduling->is_kerfs_workload()) return nullptr;
  return &deps_.quota->tree()[deps_.quota->queue_of(pod)];
}

void TimeLimits::fill_in_run_time(Shared<PodConstraints>& pod) const {
  if (pod->scheduling->run_time && !pod->scheduling->has_queues_run_time) return;
  const QueueTree::Branch* queue = queue_that_limits(*pod);
  const std::optional<Millis> run_time = queue != nullptr ? queue->default_run_time : std::nullopt;
  if (pod->scheduling->run_time == run_time) return;
  edit_scheduling(pod, [run_time](SchedulingPolicy& scheduling) {
    scheduling.run_time = run_time;
    scheduling.has_queues_run_time = run_time.has_value();
  });
}

void TimeLimits::note_bound(PodId id) {
  cancel_warning(id);
  const PodConstraints& pod = *deps_.cache->constraints_of(id);
  const QueueTree::Branch* queue = queue_that_limits(pod);
  if (queue == nullptr) return;
  const std::optional<Millis> most =
      pod.scheduling->has_queues_run_time ? pod.scheduling->run_time : queue->max_run_time;
  if (!most) return;
  const Millis usual = std::min(EvictionNotices::kUsualNotice, Millis(most->count() / 2));
  const Limit limit{deps_.cache->bound_at(id) + *most,
                    std::min(deps_.notices->notice_of(id, usual), *most)};
  unwarned_.emplace(id, limit);
  by_warning_time_.emplace(limit.warn_at(), id);
}

void TimeLimits::forget(PodId id) {
  cancel_warning(id);
  const EvictionNotices::Notice* notice = deps_.notices->find(id, EvictionCause::kTimeLimit);
  if (notice == nullptr || notice->at <= *deps_.now) return;
  shrunk_gangs_.insert(deps_.cache->constraints_of(id)->scheduling->gang);
}

// The other members may have been warned only for the limit of the one that has ended.
void TimeLimits::withdraw_gang_notices() {
  for (const std::string& name : std::exchange(shrunk_gangs_, {})) {
    const GangTracker::Gang* gang = deps_.gangs->find(name);
    if (gang == nullptr) continue;
    for (const auto& [id, member] : gang->members) {
      if (deps_.notices->find(id, EvictionCause::kTimeLimit) == nullptr) continue;
      deps_.notices->erase(id, EvictionCause::kTimeLimit);
      note_bound(id);
    }
  }
}

void TimeLimits::cancel_warning(PodId id) {
  if (const auto old = unwarned_.extract(id)) by_warning_time_.erase({old.mapped().warn_at(), id});
}

void TimeLimits::on_queues_changed() {
  const QueueTree& tree = deps_.quota->tree();
  const bool was_in_use =
      std::exchange(is_in_use_, std::ranges::any_of(tree.top_down(), [&tree](QueueId id) {
                      return tree[id].default_run_time.has_value();
                    }));
  if (!was_in_use && !is_in_use_) return;
  std::vector<SchedulingQueue::WaitingPod> waiting = deps_.queue->waiting_pods();
  std::ranges::sort(waiting, {}, [](const auto& one) { return one.queued.id; });
  for (const auto& [queued, queue, why] : waiting) {
    Shared<PodConstraints> constraints = queued.pod->constraints;
    fill_in_run_time(constraints);
    if (constraints->scheduling->run_time == queued.pod->constraints->scheduling->run_time) {
      continue;
    }
    Pod pod = *queued.pod;
    pod.constraints = std::move(constraints);
    deps_.queue->put(queued.id, std::move(pod), queue);
  }
  deps_.notices->erase_all(EvictionCause::kTimeLimit);
  for (const PodId id : deps_.cache->all_pods()) {
    Shared<PodConstraints> constraints = deps_.cache->constraints_of(id);
    fill_in_run_time(constraints);
    if (constraints->scheduling->run_time !=
        deps_.cache->constraints_of(id)->scheduling->run_time) {
      deps_.cache->set_run_time(id, std::move(constraints));
    }
    if (!deps_.queue->is_assumed(id)) note_bound(id);
  }
}

void TimeLimits::give_notice(PodId id, const std::string& queue, Millis at) const {
  const EvictionNotices::Notice* old = deps_.notices->find(id, EvictionCause::kTimeLimit);
  if (old != nullptr && old->at <= at) return;
  deps_.notices->put({{id, EvictionCause::kTimeLimit, queue}, at, *deps_.now, at});
}

void TimeLimits::warn_if_due() {
  withdraw_gang_notices();
  std::map<const GangTracker::Gang*, std::pair<Millis, std::string>> gangs;
  while (next_due() && *next_due() <= *deps_.now) {
    const PodId id = by_warning_time_.begin()->second;
    const Limit limit = unwarned_.at(id);
    cancel_warning(id);
    const PodConstraints& pod = *deps_.cache->constraints_of(id);
    const std::string& queue = deps_.quota->tree()[deps_.quota->queue_of(pod)].name;
    // A pod that is found over its limit, as after the limit was lowered, still gets its notice.
    const Millis at = std::max(limit.end, deps_.notices->end_of_notice(id, limit.notice));
    give_notice(id, queue, at);
    const GangTracker::Gang* gang = deps_.gangs->find(pod.scheduling->gang);
    if (gang != nullptr && gang->spec().minimum > 0) gangs.try_emplace(gang, at, queue);
  }
  for (const auto& [gang, notice] : gangs) {
    for (const auto& [id, member] : gang->members) {
      if (member.state == GangTracker::State::kRunning) {
        give_notice(id, notice.second, notice.first);
      }
    }
  }
}

std::optional<Millis> TimeLimits::next_due() const {
  return by_warning_time_.empty() ? std::nullopt : std::optional(by_warning_time_.begin()->first);
}

}  // namespace kerf
