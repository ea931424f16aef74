#pragma once

#include <string>
#include <vector>

namespace kerf {

// Things about the input that do not stop a run, but that would make its result mislead.
using Warnings = std::vector<std::string>;

}  // namespace kerf
