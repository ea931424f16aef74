#include "kerf/sharing_flags.h"

#include "base/text.h"
#include "k8s/fields/timestamp.h"

namespace kerf {

Result<Millis> parse_duration_flag(std::string_view flag, const std::string& text) {
  Result<Millis> duration = parse_duration(text);
  if (duration) return duration;
  return bad_input("{} is {}, {}", flag, in_quotes(text), duration.error().message);
}

Result<Millis> parse_time_flag(std::string_view flag, const std::string& text, Millis now) {
  if (text == "now") return now;
  if (text.starts_with('+') || text.starts_with('-')) {
    const Millis offset = KERF_TRY(parse_duration_flag(flag, text.substr(1)));
    return text.starts_with('+') ? now + offset : now - offset;
  }
  if (const std::optional<Millis> time = parse_date_and_time(text)) return *time;
  return bad_input("{} is {}, which is not a time such as 2027-01-05T08:00:00Z, +2h or now.", flag,
                   in_quotes(text));
}

Result<MaintenanceWindow> parse_window_flags(const std::string& at, const std::string& length,
                                             Millis now) {
  MaintenanceWindow window{.start =
                               KERF_TRY(parse_time_flag("--at", at.empty() ? "now" : at, now))};
  if (!length.empty()) window.end = window.start + KERF_TRY(parse_duration_flag("--for", length));
  if (window.end && *window.end < window.start + Millis(1000)) {
    return bad_input("--for should be at least a second.");
  }
  // A mistyped date would otherwise evict every pod at once.
  if (window.start < now - Millis(60'000)) {
    return bad_input("--at is {}, which has passed. Leave it out to start now.",
                     format_timestamp(window.start));
  }
  return window;
}

void SharingFlags::declare(Flags& flags) {
  flags.group("Preemption and fairness");
  flags.toggle("--preempt", preempt_,
               "Evict pods to make room for a pod of higher priority, or to give a queue its "
               "guarantee back.");
  flags.toggle("--preempt-for-fair-share", preempt_for_fair_share_,
               "Let a queue reclaim GPUs up to its fair share, and not only up to its guarantee.");
  flags.text("--max-eviction-notice", "TIME", max_notice_,
             "The longest notice that a pod gets before an eviction, whatever it asks for with "
             "kerf.dev/eviction-notice.");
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
  if (preempt_for_fair_share_ && !preempt_) {
    return bad_input("--preempt-for-fair-share needs --preempt.");
  }
  options.preempts = preempt_;
  options.preempts_for_fair_share = preempt_for_fair_share_;
  options.max_notice = KERF_TRY(parse_duration_flag("--max-eviction-notice", max_notice_));
  options.min_run_time = KERF_TRY(parse_duration_flag("--min-run-time", min_run_time_));
  options.use_half_life = KERF_TRY(parse_duration_flag("--use-half-life", use_half_life_));
  options.keep_room_after.reset();
  if (keep_room_after_ != "never") {
    options.keep_room_after = KERF_TRY(parse_duration_flag("--keep-room-after", keep_room_after_));
  }
  return {};
}

}  // namespace kerf
