#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s/fields/container_gpus.h"

namespace kerf {

// A dialect is the way in which pods written for another GPU scheduler (HAMi, Volcano, Koordinator,
// KAI or FGD's simulator) request GPUs. The functions here try every dialect that is listed in
// dialect_table.h. The webhook, the scheduler and the simulator all read pods through them.

// Removes other systems' resources from a container's `amounts`, and returns what they request.
std::vector<ContainerGpuRequest> take_dialect_requests(ResourceAmounts& amounts);

// A GPU request that a pod makes in its annotations.
struct AnnotatedRequest {
  ContainerGpuRequest request;
  std::string container;  // The container that gets the GPUs. Empty means the first.
  Json where;             // The annotation, for reporting a problem.
};

// Returns the request in a Pod's annotations. A pod may not have one in two dialects.
std::optional<AnnotatedRequest> decode_annotated_request(const Json& pod);
// Whether a Pod has a request in its annotations, even an invalid one.
bool has_annotated_request(const Json& pod);

// Whether a quota cannot count this resource. See Dialect::is_uncounted_resource.
bool is_uncounted_dialect_resource(std::string_view name);

// Adds the restrictions on GPU models and UUIDs that other systems' annotations state. These work
// without the webhook.
void add_dialect_filters(const Json& annotations, std::vector<std::string>& models,
                         GpuExtras& extras);

// Whether `name` is the schedulerName of one of the other systems.
bool is_dialect_scheduler(std::string_view name);

// The nodes of FGD's simulator have these in place of NVIDIA's resource and product label.
inline constexpr std::string_view kFgdGpuCount = "alibabacloud.com/gpu-count";
inline constexpr std::string_view kFgdGpuModel = "alibabacloud.com/gpu-card-model";

}  // namespace kerf
