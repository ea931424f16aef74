#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "support/fault_simulation/world.h"

// Runs scenarios in a child process, so that a crash or an endless loop is a failure like any
// other.
namespace kerf::test {

struct SearchResult {
  std::uint64_t passed = 0;  // How many scenarios passed before the failure, or in all.
  std::optional<Failure> failure;
  Tally tally;
};

// Runs scenario_at(0) to scenario_at(count - 1), and stops at the first that fails.
SearchResult FindFailure(std::uint64_t count,
                         const std::function<Scenario(std::uint64_t)>& scenario_at);

std::optional<Failure> FailureOf(const Scenario& scenario);

// Returns the scenario's settings, what happens in it, and its failure, as lines of text. If
// `with_log`, the schedulers' own log comes in between.
std::string StoryOf(const Scenario& scenario, bool with_log = false);

std::string_view NameOf(Failure::Kind kind);

}  // namespace kerf::test
