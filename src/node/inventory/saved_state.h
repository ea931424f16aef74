#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// What the agent remembers across restarts.
struct SavedState {
  std::string boot_id;
  std::vector<Device> gpus;  // So that one that no longer answers can still be named.
  Faults faults;

  bool operator==(const SavedState&) const = default;
};

// Empty if there is no file. One that cannot be read is logged and renamed, never deleted.
SavedState load_state(const std::string& path);

Result<> save_state(const std::string& path, const SavedState& state);

}  // namespace kerf
