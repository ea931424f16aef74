#pragma once

#include <string>
#include <string_view>

#include "cli/flags.h"
#include "model/maintenance_window.h"
#include "scheduler/framework/options.h"

namespace kerf {

// The flags for preemption, backfill and fair sharing, which `kerf scheduler` and `kerf replay`
// both take.
class SharingFlags {
 public:
  void declare(Flags& flags);
  Result<> apply_to(EngineOptions& options) const;

 private:
  bool preempt_ = true;
  bool preempt_for_fair_share_ = false;
  std::string max_notice_ = "10m";
  std::string min_run_time_ = "0s";
  std::string keep_room_after_ = "30s";
  std::string use_half_life_ = "1h";
};

// Parses a duration such as "1h30m". `flag` is the name that an error message gives.
Result<Millis> parse_duration_flag(std::string_view flag, const std::string& text);
// Parses a date and time, "now", or a duration after "+" or "-", which counts from `now`.
Result<Millis> parse_time_flag(std::string_view flag, const std::string& text, Millis now);
// Reads the times of a window from --at and --for. Either may be empty.
Result<MaintenanceWindow> parse_window_flags(const std::string& at, const std::string& length,
                                             Millis now);

}  // namespace kerf
