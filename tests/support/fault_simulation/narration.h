#pragma once

#include <string>

#include "support/fault_simulation/scenario.h"
#include "support/fault_simulation/simulated_store.h"

// Describes a run of the fault simulation to a person. Each function returns one line.
namespace kerf::test {

std::string DescribeSettings(const Scenario& scenario);
std::string Describe(const Change& change);
std::string Describe(const SimulatedStore::Record& record);

}  // namespace kerf::test
