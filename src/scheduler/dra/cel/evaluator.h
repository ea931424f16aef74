#pragma once

#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/device_view.h"
#include "scheduler/dra/cel/program.h"

namespace kerf::cel {

// The result may borrow from the device. REQUIRES: `expression` declares every variable it uses.
Result<Value> evaluate(const Expression& expression, const DeviceView& device, Budget& budget);

}  // namespace kerf::cel
