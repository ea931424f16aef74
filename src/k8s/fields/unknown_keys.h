#pragma once

#include <string>
#include <vector>

#include "k8s/json/json.h"

namespace kerf {

// Returns a sentence for each of the first few labels and annotations of a pod or an owner that
// have Kerf's prefix, and that Kerf does not know.
std::vector<std::string> unknown_key_warnings(const Json& metadata);

}  // namespace kerf
