#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/units.h"
#include "model/node.h"

namespace kerf {

// Leaves room for "gpu-" and ".shared" in the 63 characters of a resource name.
inline constexpr std::size_t kMaxModelNameBytes = 52;

// The short name of a GPU model, as in the resource nvidia.com/gpu-NAME: "NVIDIA GeForce RTX 3090"
// is "3090". Pod specs contain these names, so a model's name may never change.
//
// The name consists of the product's words, less those that distinguish no models. Where one
// product comes in several memory sizes, all but the first carry their size, as "4060-ti-16gb"
// does. `memory` may be off by a tenth.
std::string model_name(std::string_view product, Bytes memory);

// The model name for reports, in which each MIG profile counts as a model of its own.
std::string model_name(const Gpu& gpu);

// The product name of an AMD GPU's compute partition, whose modes are given like "cpx_nps4". It is
// a model of its own, because it has less compute and memory than its GPU.
std::string product_of_partition(const std::string& product, std::string_view modes);

// Returns `name` if it fits in `most` bytes, and otherwise its start followed by a hash of the
// whole name. REQUIRES: most > 9.
std::string shortened(std::string name, std::size_t most);

}  // namespace kerf
