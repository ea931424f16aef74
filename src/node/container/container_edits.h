#pragma once

#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"

namespace kerf {

// What a container needs in order to use `offers`, by each list strategy in force.
//
// The kubelet replays a grant after a reboot, so with the default id strategy it names nothing but
// UUIDs and fixed paths, device nodes aside. REQUIRES: !offers.empty().
ContainerEdits edits_for(const NodeInventory& inventory, const PluginDevices& devices);

// Makes the container a client of the MPS control daemon of that folder.
void add_mps(const AgentConfig& config, const std::string& folder, ContainerEdits& edits);

// Those of a grant that do not depend on its devices.
Variables feature_variables(const AgentConfig& config);

}  // namespace kerf
