#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace kerf {

// Whether `wanted`, a full model name or a family, covers a GPU called `product`.
//
// Names are compared as words, ignoring case, punctuation and brands, and the wanted words must
// appear in order: "A100" covers "NVIDIA A100-SXM4-40GB", and "A10" covers neither that nor "A10G".
// A word that marks a different card, such as "Ti", has to be asked for.
bool model_covers(std::string_view wanted, std::string_view product);

// Whether any of `wanted` covers `product`. An empty list accepts every GPU.
bool any_model_covers(std::span<const std::string> wanted, std::string_view product);

// Parses "T4|A100|T4" as {"A100", "T4"}: sorted and unique, so that equal lists compare equal.
Result<std::vector<std::string>> parse_model_list(std::string_view text);

}  // namespace kerf
