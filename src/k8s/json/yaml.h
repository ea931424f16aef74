#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "k8s/json/json.h"

namespace kerf {

// How much text aliases may add to a file in all.
inline constexpr std::size_t kMaxAliasBytes = std::size_t{64} << 20;

// The documents of `yaml` as one JSON list, with every key and value on the line that it had.
// Aliases and merge keys are expanded. Scalars other than null become strings, so no digit is lost.
tl::expected<std::string, SyntaxError> yaml_to_json(std::string_view yaml);

}  // namespace kerf
