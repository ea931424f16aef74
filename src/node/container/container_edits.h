#pragma once

#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"

namespace kerf {

// Returns what a container needs in order to use `devices`, for each list strategy in force.
//
// The kubelet replays these edits after a reboot, when the GPUs may have other indexes. So with the
// default id strategy they name only UUIDs and fixed paths, apart from device nodes.
// REQUIRES: !devices.empty().
ContainerEdits edits_for(const NodeInventory& inventory, const PluginDevices& devices);

// Makes the container a client of the MPS control daemon of that folder.
void add_mps(const AgentConfig& config, const std::string& folder, ContainerEdits& edits);

// The variables that turn on optional features of NVIDIA's runtime. They are the same for all
// devices.
Variables feature_variables(const AgentConfig& config);

}  // namespace kerf
