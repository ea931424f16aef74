#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "k8s/objects/unsupported_pods.h"

namespace kerf {

struct WebhookOptions {
  // The schedulers whose pods go to Kerf even if they ask for nothing but whole GPUs.
  std::vector<std::string> take_from = {"default-scheduler"};
  std::string runtime_class;
  std::string toleration = "nvidia.com/gpu";  // The key of the GPU nodes' taint; may be empty.
};

struct Review {
  std::optional<std::string> denial;
  std::vector<std::string> warnings;
  std::string patch;  // A JSON patch, or empty.
};

// Both are for a Pod that is being created, and leave alone one that asks for no GPU or belongs to
// another scheduler. Mutating a pod twice changes nothing more.
//
// A pod is taken from its scheduler only if limitation_for() does not rule it out. It is refused
// only if it names Kerf, uses Kerf's names, or asks for GPUs in another GPU scheduler's terms.
Review mutate_pod(const Json& object, const WebhookOptions& options,
                  const ClusterFeatures& cluster);
Review validate_pod(const Json& object, const WebhookOptions& options,
                    const ClusterFeatures& cluster);

}  // namespace kerf
