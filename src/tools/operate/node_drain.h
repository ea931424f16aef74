#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "k8s/client/api_client.h"
#include "model/maintenance_window.h"
#include "tools/operate/gpu_cordon.h"

namespace kerf {

// The work behind `kerf drain` and `kerf uncordon` for whole nodes. A drain is a MaintenanceWindow,
// and the scheduler evicts its own pods. A drain that starts now and has no end also cordons the
// nodes, and evicts the pods of other schedulers, as `kubectl drain` does.

// Returns the names of the nodes that `name` or `selector` selects. One of the two is empty.
Result<std::vector<std::string>> find_nodes(ApiClient& api, const std::string& name,
                                            const std::string& selector);

// Creates the window, or replaces one of the same nodes and start, and returns its name. Unless
// `options.force`, it first refuses if a pod that no controller would create again has to go.
Result<std::string> create_window(ApiClient& api, MaintenanceWindow window,
                                  const DrainOptions& options);

// Waits until the window's nodes are empty. REQUIRES: the window has started.
Result<> await_drain(ApiClient& api, const MaintenanceWindow& window, const DrainOptions& options);

// Takes the nodes out of the windows that list them, and uncordons them.
Result<> end_drain(ApiClient& api, const std::vector<std::string>& nodes,
                   const DrainOptions& options);

}  // namespace kerf
