#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "k8s/json/json.h"

namespace kerf {

// The most text that aliases may add to one file.
inline constexpr std::size_t kMaxAliasBytes = std::size_t{64} << 20;

// Converts the documents in `yaml` to one JSON list, in which every key and value stays on its
// original line. Aliases and merge keys are expanded. Scalars other than null become strings, so
// that no digit is lost.
tl::expected<std::string, SyntaxError> yaml_to_json(std::string_view yaml);

}  // namespace kerf
