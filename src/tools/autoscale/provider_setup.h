#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/autoscaler_state.h"

namespace kerf {

// The values of `kerf node-groups --setup`.
std::vector<std::string> provider_names();

// What the provider has to be told of each shape's group, so that stand-in pods can scale it up
// from zero and no pod comes before Kerf's agent. REQUIRES: `provider` is among provider_names().
std::string setup_for(std::string_view provider, std::span<const NodeShape> shapes);

}  // namespace kerf
