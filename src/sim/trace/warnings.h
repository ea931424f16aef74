#pragma once

#include <string>
#include <vector>

namespace kerf {

// Messages about input that does not stop a run, but could make its result misleading.
using Warnings = std::vector<std::string>;

}  // namespace kerf
