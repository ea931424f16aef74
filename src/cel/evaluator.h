#pragma once

#include "cel/budget.h"
#include "cel/device_view.h"
#include "cel/program.h"

namespace kerf::cel {

// The result may borrow from the device. REQUIRES: `expression` declares every variable it uses.
Result<Value> evaluate(const Expression& expression, const DeviceView& device, Budget& budget);

}  // namespace kerf::cel
