#pragma once

#include <map>
#include <string>
#include <string_view>

#include "node/inventory/node_inventory.h"

namespace kerf {

// Its architecture, such as "ampere", or "undefined".
std::string family_of(const Device& gpu);

// A set gpu.kerf.dev/MODEL.* for each model, and unless switched off, the labels of NVIDIA's GPU
// feature discovery, which describe the commonest model. Neither health nor order changes them.
std::map<std::string, std::string> node_labels(const NodeInventory& inventory);

// Whether the agent should remove this label when it is not among its own.
bool is_label_managed_by_agent(std::string_view key, const AgentConfig& config);

}  // namespace kerf
