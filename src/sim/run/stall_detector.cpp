#include "sim/run/stall_detector.h"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

void StallDetector::note_progress() {
  evictions_ = steps_at_one_time_ = steps_after_last_event_ = 0;
  by_victim_.clear();
}

void StallDetector::note_eviction(const std::string& victim, const std::string& for_whom) {
  ++evictions_;
  Evictions& own = by_victim_[victim];
  ++own.count;
  own.last_for_whom = for_whom;
  steps_at_one_time_ = steps_after_last_event_ = 0;
}

void StallDetector::note_timer(Millis now, Millis next, bool is_event_ahead) {
  steps_at_one_time_ = next > now ? 0 : steps_at_one_time_ + 1;
  if (!is_event_ahead) ++steps_after_last_event_;
}

Result<> StallDetector::check(Millis now, std::size_t pods) const {
  const std::size_t limit = limit_.base + (limit_.per_pod * pods);
  std::string reason;
  if (evictions_ > limit) {
    const auto& [victim, own] = *std::ranges::max_element(
        by_victim_, {}, [](const auto& entry) { return entry.second.count; });
    reason = fmt::format(
        "there have been {} since a job last arrived, finished or reached a checkpoint. The job {} "
        "has had {} of them, most recently to make room for {}. Give --preempt=false to replay "
        "the trace without evictions.",
        count_of(evictions_, "eviction"), in_quotes(victim),
        with_commas(static_cast<std::int64_t>(own.count)), in_quotes(own.last_for_whom));
  } else if (steps_at_one_time_ > limit) {
    reason = fmt::format(
        "the scheduler has asked for {} without letting time pass. This is a fault in Kerf.",
        count_of(steps_at_one_time_, "step"));
  } else if (steps_after_last_event_ > limit) {
    reason = fmt::format(
        "no job is left to arrive or finish, and yet the scheduler's timers have fired {}. This is "
        "a fault in Kerf.",
        count_of(steps_after_last_event_, "time"));
  } else {
    return {};
  }
  return failed("the replay makes no progress at {} s: {}", with_commas(now.count() / 1000),
                reason);
}

}  // namespace kerf
