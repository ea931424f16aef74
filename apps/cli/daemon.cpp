#include "cli/daemon.h"

#include <csignal>

#include "base/log.h"

namespace kerf {
namespace {

// This is a global because a signal handler can reach nothing else.
std::atomic<bool> stop = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

void Daemon::declare(Flags& flags) {
  flags.group("Monitoring");
  flags.choice("--log-format", {"text", "json"}, log_format_, "The format of log lines.");
}

const std::atomic<bool>& Daemon::start() const {
  log::set_format(log_format_ == "json" ? log::Format::kJson : log::Format::kText);
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int /*number*/) { stop = true; });
  }
  std::signal(SIGPIPE, SIG_IGN);
  return stop;
}

}  // namespace kerf
