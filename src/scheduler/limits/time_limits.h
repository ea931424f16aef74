#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "scheduler/gang/gang_tracker.h"
#include "scheduler/preemption/eviction_notices.h"
#include "scheduler/queue/scheduling_queue.h"
#include "scheduler/quota/quota.h"

namespace kerf {

// Applies the queues' maxRunTime and defaultRunTime. A pod that declares no run time gets its
// queue's default, so that backfill can rely on its end. A pod that nears its limit gets a notice,
// and so does the rest of its gang.
class TimeLimits {
 public:
  struct Dependencies {
    const Millis* now;
    const Quota* quota;
    SchedulerCache* cache;
    const GangTracker* gangs;
    SchedulingQueue* queue;
    EvictionNotices* notices;
  };

  explicit TimeLimits(Dependencies deps) : deps_(deps) {}

  // Gives a pod its queue's default run time, or takes away one that no longer applies.
  void fill_in_run_time(Shared<PodConstraints>& pod) const;
  // Call these when a bound pod is added or updated, and when it is removed.
  void note_bound(PodId id);
  void forget(PodId id);
  // Applies the limits anew to all pods. REQUIRES: the quota is current.
  void on_queues_changed();

  // Gives the notices that are due. REQUIRES: the gangs are synced.
  void warn_if_due();
  std::optional<Millis> next_due() const;
  bool is_in_use() const { return is_in_use_; }

 private:
  struct Limit {
    Millis end;
    Millis notice;

    Millis warn_at() const { return end - notice; }
  };

  const QueueTree::Branch* queue_that_limits(const PodConstraints& pod) const;
  void cancel_warning(PodId id);
  void withdraw_gang_notices();
  void give_notice(PodId id, const std::string& queue, Millis at) const;

  Dependencies deps_;
  bool is_in_use_ = false;  // Whether a queue had a limit at the last on_queues_changed().
  std::map<PodId, Limit> unwarned_;
  std::set<std::pair<Millis, PodId>> by_warning_time_;
  std::set<std::string> shrunk_gangs_;  // A warned member of these has ended before its time.
};

}  // namespace kerf
