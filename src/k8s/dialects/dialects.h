#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s/fields/container_gpus.h"

namespace kerf {

// How pods written for other GPU schedulers ask. Only peer_gpus.h knows more of their names.

// HAMi's, Volcano's and Koordinator's resources, which are taken out of `amounts`.
std::vector<ContainerGpuRequest> take_dialect_requests(ResourceAmounts& amounts);

struct AnnotatedRequest {
  ContainerGpuRequest request;
  std::string container;  // Empty: the first.
  Json where;
};

// The request in a Pod's annotations: KAI's, or that of FGD's simulator.
//
// KAI's names have no domain, so people use them for notes of their own too. They always count in a
// pod that names KAI. Elsewhere `gpu-memory` counts only in a pod that names Kerf and asks for GPUs
// in no other way, and so does a `gpu-fraction` that is no fraction.
std::optional<AnnotatedRequest> decode_annotated_request(const Json& pod);
// Whether the Pod has such a request, even a faulty one.
bool has_annotated_request(const Json& pod);

// Whether it is a resource that only HAMi or Volcano knows.
bool is_uncounted_dialect_resource(std::string_view name);

// Their annotations that narrow the choice of GPUs. These need no webhook.
void add_dialect_filters(const Json& annotations, std::vector<std::string>& models,
                         GpuExtras& extras);

// Whether that is what one of those schedulers is called.
bool is_dialect_scheduler(std::string_view name);

// What the nodes of FGD's simulator have in place of NVIDIA's resource and label.
inline constexpr std::string_view kFgdGpuCount = "alibabacloud.com/gpu-count";
inline constexpr std::string_view kFgdGpuModel = "alibabacloud.com/gpu-card-model";

}  // namespace kerf
