#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "scheduler/cache/scheduler_cache.h"
#include "scheduler/framework/events.h"
#include "scheduler/framework/options.h"

namespace kerf {

// Holds the evictions that pods are warned of before they happen, and emits the Warn actions.
//
// A pod may have a notice for each cause, and is told of the earliest. A notice is not restarted if
// it is taken back and given again within one step, or by the next leader.
class EvictionNotices {
 public:
  // How long before its end a pod is warned if the end is known in advance, unless it asks for
  // more.
  static constexpr Millis kUsualNotice{300'000};

  struct Notice {
    action::Evict eviction;
    Millis at;  // The time of the eviction, as it is announced to the pod.
    Millis given_at;
    std::optional<Millis> due;  // When take_due() returns it. If absent, its owner decides that.
    PodId preemptor = PodId();  // For a preemption, the pod whose nomination needs the room.
  };

  struct Dependencies {
    const EngineOptions* options;
    const Millis* now;
    const SchedulerCache* cache;
    std::vector<Action>* actions;
  };

  explicit EvictionNotices(Dependencies deps) : deps_(deps) {}

  // The notice that a bound pod asks for, up to the maximum, or `at_least` if that is more.
  Millis notice_of(PodId id, Millis at_least = Millis()) const;
  // When a notice of this length would end. That is sooner if the pod has been warned already.
  Millis end_of_notice(PodId id, Millis length) const;

  // Adds a notice, or replaces the pod's notice of that cause.
  void put(Notice notice);
  const Notice* find(PodId id, EvictionCause cause) const;
  void erase(PodId id, EvictionCause cause);
  void erase_all(EvictionCause cause);
  // The notices of preemptions, by pod.
  std::vector<Notice> preemptions() const;
  // The notice of the pod's preemption, or null.
  const Notice* preemption_of(PodId id) const;

  // Call these when a bound pod is added or updated, when its eviction fails, and when it is
  // removed.
  void note_bound(PodId id);
  void note_eviction_failed(PodId id);
  void forget(PodId id);

  // Returns the first notice that is due. It stays, and is due again after `retry_after`.
  std::optional<Notice> take_due(Millis retry_after);
  std::optional<Millis> next_due() const;
  // Keeps a notice from being due until resume_postponed(), which makes it due at that time.
  void postpone(PodId id, EvictionCause cause);
  void resume_postponed(Millis at);

  // Emits a Warn for each pod whose earliest notice differs from what it was told.
  void announce();
  bool has_changes() const { return !changed_.empty(); }

 private:
  using Key = std::pair<PodId, EvictionCause>;

  const Notice* earliest_of(PodId id) const;

  Dependencies deps_;
  std::map<Key, Notice> notices_;
  std::set<std::pair<Millis, Key>> by_due_time_;
  std::set<Key> preemptions_;
  std::set<Key> postponed_;
  std::map<PodId, Millis> told_;
  std::set<PodId> inherited_;  // The pods in `told_` that this engine has not warned itself.
  std::set<PodId> changed_;
};

}  // namespace kerf
