#pragma once

#include <string>
#include <string_view>

#include "cli/flags.h"
#include "scheduler/framework/options.h"

namespace kerf {

// How waiting jobs are treated. The scheduler and a replay take the same flags.
class SharingFlags {
 public:
  void declare(Flags& flags);
  Result<> apply_to(EngineOptions& options) const;

 private:
  bool preempt_ = true;
  std::string min_run_time_ = "0s";
  std::string keep_room_after_ = "30s";
  std::string use_half_life_ = "1h";
};

// `flag` is its name, for the message.
Result<Millis> parse_duration_flag(std::string_view flag, const std::string& text);

}  // namespace kerf
