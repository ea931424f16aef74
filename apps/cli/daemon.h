#pragma once

#include <atomic>
#include <string>

#include "cli/flags.h"

namespace kerf {

// The setup that all long-running commands share: the --log-format flag and signal handling.
class Daemon {
 public:
  // Starts the group "Monitoring", to which the caller may add flags of its own.
  void declare(Flags& flags);

  // Applies the log format and installs the signal handlers. Returns a flag that becomes true on
  // SIGINT or SIGTERM.
  const std::atomic<bool>& start() const;

 private:
  std::string log_format_ = "text";
};

}  // namespace kerf
