#include "base/subprocess.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <span>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxOutputBytes = 1 << 20;

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& one) { return one.data(); });
  return pointers;
}

// Starts the child with `output` as its standard output. Returns 0 or an errno value.
int spawn(std::vector<std::string>& command, std::vector<std::string>& variables,
          const ChildStreams& streams, int output, pid_t& child) {
  // Unlike a pipe, a file in memory takes the whole input without waiting for its reader.
  const int input = memfd_create("input", MFD_CLOEXEC);
  if (input < 0) return errno;
  if (pwrite(input, streams.input.data(), streams.input.size(), 0) != std::ssize(streams.input)) {
    close(input);
    return EIO;
  }
  const std::size_t given = variables.size();
  for (char** own = environ; *own != nullptr; ++own) {
    const std::string_view entry(*own);
    const auto overrides = [name = entry.substr(0, entry.find('=') + 1)](const std::string& one) {
      return one.starts_with(name);
    };
    if (std::ranges::none_of(std::span(variables).first(given), overrides)) {
      variables.emplace_back(entry);
    }
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!streams.inherits_input) posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (!streams.shows_errors) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 pointers_to(command).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  close(input);
  return error;
}

}  // namespace

Result<std::string> output_of(std::vector<std::string> command, std::vector<std::string> variables,
                              Millis timeout, const ChildStreams& streams) {
  const std::string name = in_quotes(command.front());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return failed("cannot make a pipe for {}", name);
  pid_t child = 0;
  const int error = spawn(command, variables, streams, ends[1], child);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    return failed("cannot run {}: {}", name, std::generic_category().message(error));
  }

  const Millis deadline = steady_now() + timeout;
  std::string output;
  pollfd pipe{ends[0], POLLIN};
  int status = 0;
  bool ended = false;
  while (output.size() <= kMaxOutputBytes && steady_now() < deadline) {
    std::array<char, 4096> buffer{};
    const ssize_t count = poll(&pipe, 1, 5) > 0 ? read(ends[0], buffer.data(), buffer.size()) : -1;
    if (count > 0) {
      output.append(buffer.data(), static_cast<std::size_t>(count));
      continue;
    }
    if (ended) break;
    if (count == 0) pipe.fd = -1;  // The pipe is closed, so poll() only sleeps.
    ended = waitpid(child, &status, WNOHANG) == child;
  }
  close(ends[0]);
  if (!ended) {
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return failed("{} took over {} ms, or printed over 1 MiB", name, timeout.count());
  }
  if (!WIFEXITED(status)) return failed("{} failed with signal {}", name, WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) {
    return failed("{} failed with status {}", name, WEXITSTATUS(status));
  }
  return output;
}

}  // namespace kerf
