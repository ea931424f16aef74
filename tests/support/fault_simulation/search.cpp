#include "support/fault_simulation/search.h"

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "support/fault_simulation/narration.h"

namespace kerf::test {
namespace {

// Only an endless loop takes this much processor time for one scenario.
constexpr itimerval kTimeForAScenario = {.it_value = {.tv_sec = 30}};

// The memory that a child shares with its parent. It outlives a crash.
struct ChildProgress {
  std::uint64_t passed = 0;
  std::optional<Failure::Kind> failure;
  Tally tally;
};

struct ChildOptions {
  bool narrates = false;
  bool logs = false;
};

using ScenarioAt = std::function<Scenario(std::uint64_t)>;

// The last line that this writes to standard error is the message of its failure. An exception must
// end the child as a crash, and not return it to the parent's code.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void RunAsChild(std::uint64_t count, const ScenarioAt& scenario_at,
                             ChildOptions options, ChildProgress& progress) noexcept {
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  log::set_format(options.logs ? log::Format::kText : log::Format::kNothing);
  const Narrator print = [](const std::string& line) { fmt::print(stderr, "{}\n", line); };
  for (; progress.passed < count; ++progress.passed) {
    setitimer(ITIMER_VIRTUAL, &kTimeForAScenario, nullptr);
    const auto failure =
        RunWorld(scenario_at(progress.passed), progress.tally, options.narrates ? print : nullptr);
    if (!failure) continue;
    progress.failure = failure->kind;
    print(failure->message);
    break;
  }
  std::_Exit(0);
}

std::string ReadToEnd(int file) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(file, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

// Sets `output` to all that the child wrote.
SearchResult RunInChild(std::uint64_t count, const ScenarioAt& scenario_at, ChildOptions options,
                        std::string& output) {
  void* memory = mmap(nullptr, sizeof(ChildProgress), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::array<int, 2> ends{};
  KERF_CHECK(memory != MAP_FAILED && pipe(ends.data()) == 0);
  ChildProgress& progress = *new (memory) ChildProgress();
  const pid_t child = fork();
  KERF_CHECK(child >= 0);
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    RunAsChild(count, scenario_at, options, progress);
  }
  close(ends[1]);
  output = ReadToEnd(ends[0]);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);

  SearchResult result{progress.passed, std::nullopt, progress.tally};
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGVTALRM) {
    output += "the scheduler is in an endless loop\n";
  } else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGABRT) {
    output += fmt::format("the process ends with signal {}\n", WTERMSIG(status));
  }
  if (progress.passed < count) {
    const std::string lines = output.substr(0, output.find_last_not_of('\n') + 1);
    result.failure = {progress.failure.value_or(Failure::Kind::kCrash),
                      lines.substr(lines.rfind('\n') + 1)};
  }
  munmap(memory, sizeof(ChildProgress));
  return result;
}

}  // namespace

SearchResult FindFailure(std::uint64_t count, const ScenarioAt& scenario_at) {
  std::string output;
  return RunInChild(count, scenario_at, {}, output);
}

std::optional<Failure> FailureOf(const Scenario& scenario) {
  return FindFailure(1, [&scenario](std::uint64_t /*index*/) { return scenario; }).failure;
}

std::string StoryOf(const Scenario& scenario, bool with_log) {
  constexpr std::size_t kLongestStory = 4000;  // The story of an eviction loop is much longer.
  std::string story;
  const SearchResult result = RunInChild(
      1, [&scenario](std::uint64_t /*index*/) { return scenario; }, {true, with_log}, story);
  if (result.failure) story.resize(story.rfind(result.failure->message));
  if (!with_log && story.size() > kLongestStory) {
    story = story.substr(0, story.rfind('\n', kLongestStory) + 1) + "...\n";
  }
  return fmt::format("With {}:\n{}{}\n", DescribeSettings(scenario), story,
                     result.failure ? "FAILED: " + result.failure->message : "It passes.");
}

std::string_view NameOf(Failure::Kind kind) {
  constexpr std::array kNames = {"crash",           "unsafe",  "restless", "half-started",
                                 "wasted-eviction", "starved", "overdue"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace kerf::test
