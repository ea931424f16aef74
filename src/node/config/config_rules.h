#pragma once

#include <vector>

#include "k8s/json/json.h"
#include "node/config/config.h"

namespace kerf {

// The lists of the config file. The caller must check for problems.

// resources.gpus or resources.mig.
std::vector<NamingRule> decode_naming_rules(const Json& list);

Sharing decode_sharing(const Json& sharing);

}  // namespace kerf
