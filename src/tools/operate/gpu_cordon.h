#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s/client/api_client.h"
#include "k8s/objects/pod_codec.h"

// The work behind the commands that cordon, uncordon and drain single GPUs.

namespace kerf {

// Tries once to evict the pod, and returns a line for the user. Fails if a retry would not help.
Result<std::string> evict_once(ApiClient& api, const PodObject& pod);

// Takes GPUs of one node out of service, or puts them back. `gpus` are indexes or UUIDs. Returns
// their UUIDs, with those of their MIG instances.
Result<std::vector<std::string>> set_cordon(ApiClient& api, const std::string& node,
                                            const std::vector<std::string>& gpus, bool cordoned);

struct DrainOptions {
  bool force = false;  // Whether to also evict pods that no controller will create again.
  Millis timeout;      // How long to wait for the pods to go.
  std::function<void(const std::string&)> on_progress;  // Gets lines for the user.
};

// Evicts the pods that hold any of the GPUs `uuids`, and waits until they have gone. An eviction
// that a disruption budget refuses is tried again.
Result<> drain_gpus(ApiClient& api, const std::string& node, const std::vector<std::string>& uuids,
                    const DrainOptions& options);

}  // namespace kerf
