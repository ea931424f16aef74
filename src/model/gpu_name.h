#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/units.h"
#include "model/node.h"

namespace kerf {

// Leaves room for "gpu-" and ".shared" in the 63 characters of a resource name.
inline constexpr std::size_t kMaxModelNameBytes = 52;

// The short name of a card, as in the resource nvidia.com/gpu-NAME: "NVIDIA GeForce RTX 3090" is
// "3090". Pods have these names in them, so a card's name may never change.
//
// It is the product's words less those that tell no cards apart. Where one product comes in several
// sizes, all but the first carry theirs, as "4060-ti-16gb" does. `memory` may be off by a tenth.
std::string model_name(std::string_view product, Bytes memory);

// For reports, in which a MIG instance is of a model of its own.
std::string model_name(const Gpu& gpu);

// `name` if it fits in `most` bytes, else its start and a hash of all of it. REQUIRES: most > 9.
std::string shortened(std::string name, std::size_t most);

}  // namespace kerf
