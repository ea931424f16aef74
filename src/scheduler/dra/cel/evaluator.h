#pragma once

#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/device_view.h"
#include "scheduler/dra/cel/program.h"

namespace kerf::cel {

// Evaluates an expression for one device. The result may borrow the device's strings.
//
// REQUIRES: `expression` declares every variable that it uses.
Result<Value> evaluate(const Expression& expression, const DeviceView& device, Budget& budget);

}  // namespace kerf::cel
