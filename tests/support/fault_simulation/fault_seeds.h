#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/environment.h"
#include "base/log.h"
#include "base/text.h"

namespace kerf::test {

struct SeedRange {
  std::uint64_t first = 1;
  std::uint64_t count = 0;
};

// Returns the seeds that a test runs. KERF_FAULT_SEEDS=FIRST,COUNT chooses other seeds.
inline SeedRange FaultSeeds(std::uint64_t usual_count) {
  const std::vector<std::string> range = split_list(environment("KERF_FAULT_SEEDS"), ',');
  if (range.empty()) return {.count = usual_count};
  return {std::stoull(range.at(0)), std::stoull(range.at(1))};
}

// Calls `run` for each of the FaultSeeds() until a test fails, and returns the number of seeds.
inline std::uint64_t ForEachFaultSeed(std::uint64_t usual_count,
                                      const std::function<void(std::uint64_t)>& run) {
  const auto [first, count] = FaultSeeds(usual_count);
  if (count > 1) log::set_format(log::Format::kNothing);
  for (std::uint64_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    run(seed);
  }
  log::set_format(log::Format::kText);
  return count;
}

}  // namespace kerf::test
