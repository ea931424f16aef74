#pragma once

#include <cstddef>
#include <vector>

#include "node/inventory/resources.h"

namespace kerf {

using Offers = std::vector<const Offer*>;

// Both return `required` and as many of `free` as make `size`, or all of them if they are too few.

// The best-connected set.
Offers choose_by_topology(const std::vector<Device>& gpus, const Offers& free, Offers required,
                          std::size_t size);

// Replicas of different GPUs where it can, from the emptiest; if `pack`, from the fullest GPU.
Offers choose_replicas(const Offers& free, Offers required, std::size_t size, bool pack);

}  // namespace kerf
