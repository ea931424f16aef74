#pragma once

#include <vector>

#include "node/kubelet/device_plugin_api.h"
#include "node/ledger/held_shares.h"

// The host's folder with libkerf-limit.so and the files of the shares, which abi/share_file.h
// describes.
namespace kerf {

// Whether the library is there to be installed, and could be loaded from that folder.
Result<> check_limit_library(const AgentConfig& config);
// Containers that run keep the copy that they started with.
Result<> install_limit_library(const AgentConfig& config);

// Makes the share's file unless it is there, and adds what a container needs to be held to it.
Result<> add_limit(const NodeInventory& inventory, const HeldShare& share, ContainerEdits& edits);

// Removes the files of all other shares, and makes those of these again if they have gone. If MPS
// has gone, it has the library pace the processes that start from now on.
Result<> sync_share_files(const NodeInventory& inventory, const std::vector<HeldShare>& shares);

}  // namespace kerf
