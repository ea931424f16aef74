#pragma once

#include <vector>

#include "k8s/json/json.h"
#include "node/config/config.h"

namespace kerf {

// Decoders for the lists in the agent's config file. They note invalid values on the Json, so the
// caller must check the document for problems afterwards.

// Decodes `resources.gpus` or `resources.mig`.
std::vector<NamingRule> decode_naming_rules(const Json& list);

Sharing decode_sharing(const Json& sharing);

}  // namespace kerf
