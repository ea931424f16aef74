#pragma once

#include <atomic>
#include <string>

#include "cli/flags.h"

namespace kerf {

// The setup that all long-running commands share: the --log-format flag and signal handling.
class Daemon {
 public:
  void declare(Flags& flags);

  // Applies the log format and installs the signal handlers. Returns a flag that becomes true on
  // SIGINT or SIGTERM.
  const std::atomic<bool>& start() const;

 private:
  std::string log_format_ = "text";
};

}  // namespace kerf
