#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "base/error.h"
#include "base/units.h"

namespace kerf {

// How many evictions, and how many idle steps, a replay may have without any progress. One event
// can set off an eviction or a timer for each pod, so the limit grows with the pods that exist.
struct StallLimit {
  std::size_t base = 10'000;
  std::size_t per_pod = 10;
};

// Tells a replay that would never end from one that is only long.
//
// Progress is what can happen only a finite number of times: a job or reservation arrives, a pod
// finishes, a reservation ends, or an evicted pod keeps some of its work in a checkpoint. A replay
// without end therefore has either endless evictions or endless idle steps after its last progress.
class StallDetector {
 public:
  explicit StallDetector(StallLimit limit) : limit_(limit) {}

  void note_progress();
  // A start is no progress, since the pod may be evicted again, but it shows that the steps before
  // it were not idle.
  void note_start() { steps_at_one_time_ = steps_after_last_event_ = 0; }
  // `victim` names the evicted job, and `for_whom` what needed its room.
  void note_eviction(const std::string& victim, const std::string& for_whom);
  // The engine has asked for a step at `next`. `is_event_ahead` says whether the trace has a later
  // arrival or end, which the clock will reach as long as it moves.
  void note_timer(Millis now, Millis next, bool is_event_ahead);

  // Fails with the reason if the replay has stalled. `pods` counts the waiting and running pods.
  Result<> check(Millis now, std::size_t pods) const;

 private:
  struct Evictions {
    std::size_t count = 0;
    std::string last_for_whom;
  };

  StallLimit limit_;
  // These members count from the last progress.
  std::size_t evictions_ = 0;
  std::map<std::string, Evictions> by_victim_;
  // These count from the last progress, start or eviction.
  std::size_t steps_at_one_time_ = 0;
  std::size_t steps_after_last_event_ = 0;
};

}  // namespace kerf
