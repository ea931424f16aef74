#pragma once

#include <vector>

#include "node/kubelet/device_plugin_api.h"
#include "node/ledger/held_shares.h"

// Manages the limit folder on the host. It holds libkerf-limit.so, which containers preload, and
// one file for each share, from which the library reads the share's limits.
// limiter/abi/share_file.h describes those files.
namespace kerf {

// Checks, without changing anything, that the library exists and could be loaded from the limit
// folder.
Result<> check_limit_library(const AgentConfig& config);
// Copies the library into the limit folder. Running containers keep the copy that they started
// with.
Result<> install_limit_library(const AgentConfig& config);

// Writes the share's file, and adds the mounts that make a container load the library and find that
// file. Does nothing for a whole GPU, or if the node has no library.
Result<> add_limit(const NodeInventory& inventory, const HeldShare& share, ContainerEdits& edits);

// Removes the files of shares other than `shares`, and recreates those of `shares` that are
// missing. If MPS is no longer in force, it also turns the library's pacing on for processes that
// start from now on.
Result<> sync_share_files(const NodeInventory& inventory, const std::vector<HeldShare>& shares);

}  // namespace kerf
