#pragma once

#include <map>
#include <string>
#include <string_view>

#include "node/inventory/node_inventory.h"

namespace kerf {

// Returns the GPU's architecture, such as "ampere", or "undefined".
std::string family_of(const Device& gpu);

// Returns the labels that the agent puts on its Node. Each model gets the labels
// gpu.kerf.dev/MODEL.*. Unless they are turned off, the labels of NVIDIA's GPU feature discovery
// or of AMD's node labeller are added, which describe the commonest model. Neither the health nor
// the order of the GPUs changes any label.
std::map<std::string, std::string> node_labels(const NodeInventory& inventory);

// Whether the agent owns this label, and so should remove it if node_labels() does not return it.
bool is_label_managed_by_agent(std::string_view key, const NodeInventory& inventory);

}  // namespace kerf
