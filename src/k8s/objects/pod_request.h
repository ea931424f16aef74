#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s/fields/gpu_layout.h"
#include "k8s/json/json.h"
#include "model/pod_constraints.h"
#include "model/request.h"

namespace kerf {

struct PodRequest {
  Request request;  // decode_pod() adds the tolerations.
  std::vector<ResourceUse> resources;
  std::vector<GpuContainer> gpu_containers;
};

// What the annotations kerf.dev/gpu-models, gpu-min-memory, gpu-vendor and isolation ask of a pod's
// GPUs.
struct GpuChoice {
  std::vector<std::string> models;
  Bytes min_memory;
  std::optional<GpuVendor> vendor_of_shares;
  std::optional<Isolation> isolation;

  // Fills in what this choice leaves open from that of an owner further out.
  void inherit(const GpuChoice& outer);
  // Restricts a request for GPUs, in each respect in which it has no restriction yet.
  void apply_unless_set(Request& request) const;
  bool operator==(const GpuChoice&) const = default;
};

GpuChoice decode_gpu_choice(const Json& annotations);

// Returns the most that a Pod needs of its node at any time, as the kubelet counts it: app
// containers and sidecars together, or the largest init container, plus overhead. A request in a
// dialect is read as the webhook would rewrite it.
PodRequest decode_pod_request(const Json& pod);

}  // namespace kerf
