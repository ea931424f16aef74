#pragma once

#include "support/fault_simulation/search.h"

namespace kerf::test {

// Returns a scenario that fails in the same way, and from which no single step, setting or feature
// of a pod can be taken away. REQUIRES: `scenario` fails with `kind`.
Scenario Shrink(Scenario scenario, Failure::Kind kind);

}  // namespace kerf::test
