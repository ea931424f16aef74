// The worker of bench/faults.
//
//   kerf_fault_search run FIRST COUNT   prints a line for each seed that fails, and then the tally
//   kerf_fault_search shrink SEED       prints what happens in a small case that fails as SEED does
//   kerf_fault_search log SEED          does the same, with the schedulers' log

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "support/fault_simulation/shrink.h"

namespace kerf::test {
namespace {

void run_seeds(std::uint64_t first, std::uint64_t count) {
  for (const std::uint64_t end = first + count; first < end;) {
    const auto [passed, failure, tally] =
        FindFailure(end - first, [first](std::uint64_t i) { return ScenarioOf(first + i); });
    if (failure) {
      fmt::print("failed {} {} {}\n", first + passed, NameOf(failure->kind), failure->message);
    }
    fmt::print(
        "tally binds={} gang_binds={} claim_binds={} instance_binds={} tier_binds={} "
        "reservations_taken={} "
        "evictions={} judged_evictions={} migrations={} kubelet_refusals={} leader_changes={}\n",
        tally.binds, tally.gang_binds, tally.claim_binds, tally.instance_binds, tally.tier_binds,
        tally.reservations_taken, tally.evictions, tally.judged_evictions, tally.migrations,
        tally.kubelet_refusals, tally.leader_changes);
    std::fflush(stdout);
    first += passed + 1;
  }
}

void shrink_seed(std::uint64_t seed, bool with_log) {
  Scenario scenario = ScenarioOf(seed);
  if (const auto failure = FailureOf(scenario)) scenario = Shrink(scenario, failure->kind);
  fmt::print("{}", StoryOf(scenario, with_log));
}

}  // namespace
}  // namespace kerf::test

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto first = words.size() > 1 ? kerf::parse_unsigned(words[1]) : std::nullopt;
  const auto count = words.size() == 3 ? kerf::parse_unsigned(words[2]) : std::nullopt;
  if (first && count && words[0] == "run") {
    kerf::test::run_seeds(*first, *count);
  } else if (first && words.size() == 2 && (words[0] == "shrink" || words[0] == "log")) {
    kerf::test::shrink_seed(*first, words[0] == "log");
  } else {
    fmt::print(stderr, "usage: kerf_fault_search run FIRST COUNT | shrink SEED | log SEED\n");
    return 2;
  }
  return 0;
}
