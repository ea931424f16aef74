#pragma once

#include "scheduler/scoring/policies/kerf/supply_and_demand.h"

namespace kerf {

// For each amount of room on a GPU, how many thousandths of it are worth nothing.
//
// Each size of share gets the price at which the expected shares would just fill the GPUs that are
// free: the dual of the bin-packing LP. If 810s are common and little fits beside them, an 810 is
// priced near a whole GPU. Room is then worth the dearest set of shares that fits into it.
ByHundredths leftover_waste(const SupplyAndDemand& supply_and_demand);

}  // namespace kerf
