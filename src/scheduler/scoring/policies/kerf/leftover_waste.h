#pragma once

#include "scheduler/scoring/policies/kerf/supply_and_demand.h"

namespace kerf {

// For each amount of room on a GPU, how many thousandths of it the expected shares cannot use.
//
// Each size of share gets the price at which the expected shares would just fill the free GPUs: the
// dual of the bin-packing LP. If shares of 810 are common and little fits beside them, an 810 is
// priced near a whole GPU. Room is then worth the most valuable set of shares that fits into it.
ByHundredths leftover_waste(const SupplyAndDemand& supply_and_demand);

}  // namespace kerf
