#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controlplane/webhook/object_reader.h"
#include "k8s/json/json.h"
#include "k8s/objects/unsupported_pods.h"

namespace kerf {

struct WebhookOptions {
  // The schedulers whose pods go to Kerf even if they ask for nothing but whole GPUs.
  std::vector<std::string> take_from = {"default-scheduler"};
  // The RuntimeClass for GPU pods that name none. If it is empty, none is set.
  std::string runtime_class;
  std::string toleration = "nvidia.com/gpu";  // The key of the GPU nodes' taint; may be empty.
  bool ignores_disruptions = false;  // Whether Jobs get a failure policy without asking for it.
  WorkloadKinds workload_kinds = WorkloadKinds::built_in();
};

// The webhook's response to one AdmissionReview.
struct Review {
  std::optional<std::string> denial;
  std::vector<std::string> warnings;
  std::string patch;  // A JSON patch, or empty.
};

// Where a review finds the objects around its pod.
struct ReviewContext {
  ObjectReader* reader = nullptr;  // If null, it finds none.
  std::string name_space;          // The review's, if it gives one. A new pod may not name its own.
};

// The mutating and the validating review of a Pod that is being created. Both ignore a pod that
// belongs to another scheduler. A pod without GPUs goes to Kerf if its workload has GPUs, or if its
// namespace gives Kerf all pods. Mutating a pod a second time changes nothing.
//
// A pod is reassigned to Kerf only if limitation_for() does not rule that out. A pod is denied only
// if it names Kerf as its scheduler, uses Kerf's resources, labels or annotations, or requests GPUs
// in another GPU scheduler's terms.
Review mutate_pod(const Json& object, const WebhookOptions& options, const ClusterFeatures& cluster,
                  const ReviewContext& context = {});
Review validate_pod(const Json& object, const WebhookOptions& options,
                    const ClusterFeatures& cluster, const ReviewContext& context = {});

}  // namespace kerf
