#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// What the GpuMonitor remembers across restarts of the agent.
struct SavedState {
  std::string boot_id;
  std::vector<Device> gpus;  // Kept so that a GPU that no longer responds can still be named.
  Faults faults;

  bool operator==(const SavedState&) const = default;
};

// Returns an empty state if the file is missing. A file that cannot be read is logged and renamed,
// never deleted.
SavedState load_state(const std::string& path);

Result<> save_state(const std::string& path, const SavedState& state);

}  // namespace kerf
