#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s/client/api_client.h"

namespace kerf {

// Takes GPUs of one node out of service, or puts them back. `gpus` are indexes or UUIDs. Returns
// their UUIDs, with those of their MIG instances.
Result<std::vector<std::string>> set_cordon(ApiClient& api, const std::string& node,
                                            const std::vector<std::string>& gpus, bool cordoned);

struct DrainOptions {
  bool force = false;  // Also evict pods that nothing will create again.
  Millis timeout;
  std::function<void(const std::string&)> on_progress;
};

// Evicts the pods that hold any of those GPUs, and waits until they have gone. An eviction that a
// disruption budget refuses is tried again.
Result<> drain_gpus(ApiClient& api, const std::string& node, const std::vector<std::string>& uuids,
                    const DrainOptions& options);

}  // namespace kerf
