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
  flags.toggle("--preempt", preempt_,
               "Evict pods for a higher priority or a guarantee; on unless =false");
  flags.text("--min-run-time", "TIME", min_run_time_,
             "How long a pod runs before it may be preempted, where its queue does not say");
  flags.text("--keep-room-after", "TIME|never", keep_room_after_,
             "How long the first job waits before room is kept for it");
  flags.text("--use-half-life", "TIME", use_half_life_,
             "How fast a queue's past borrowing is forgotten; 0s for at once");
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
