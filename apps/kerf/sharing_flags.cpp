#include "kerf/sharing_flags.h"

#include "base/text.h"
#include "k8s/fields/timestamp.h"

namespace kerf {

Result<Millis> parse_duration_flag(std::string_view flag, const std::string& text) {
  Result<Millis> duration = parse_duration(text);
  if (duration) return duration;
  return bad_input("{} is {}, {}", flag, in_quotes(text), duration.error().message);
}

void SharingFlags::declare(Flags& flags) {
  flags.group("Preemption and fairness");
  flags.toggle("--preempt", preempt_,
               "Evict pods to make room for a pod of higher priority, or to give a queue its "
               "guarantee back.");
  flags.text("--min-run-time", "TIME", min_run_time_,
             "How long a pod runs before it may be preempted, unless its queue sets minRunTime.");
  flags.text("--keep-room-after", "TIME|never", keep_room_after_,
             "How long the first job in line waits before it gets a backfill reservation. With "
             "never, small jobs can starve a large one.");
  flags.text("--use-half-life", "TIME", use_half_life_,
             "The half-life of a queue's past borrowing, which counts against its fair share. With "
             "0s, only current use counts.");
}

Result<> SharingFlags::apply_to(EngineOptions& options) const {
  options.preempts = preempt_;
  options.min_run_time = KERF_TRY(parse_duration_flag("--min-run-time", min_run_time_));
  options.use_half_life = KERF_TRY(parse_duration_flag("--use-half-life", use_half_life_));
  options.keep_room_after.reset();
  if (keep_room_after_ != "never") {
    options.keep_room_after = KERF_TRY(parse_duration_flag("--keep-room-after", keep_room_after_));
  }
  return {};
}

}  // namespace kerf
