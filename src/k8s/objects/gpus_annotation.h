#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "k8s/fields/gpu_layout.h"
#include "model/node.h"

namespace kerf {

// The annotation kerf.dev/gpus, which records the GPUs chosen for each container:
// {"version":1,"containers":{"NAME":[{"uuid":"GPU-...","milli":250,"memoryMiB":6144}]}}
// The entry of a MIG instance that is created on demand also has
// "mig":{"profile":"1g.10gb","start":6}.

// What one container gets of one GPU.
struct GpuGrant {
  std::string uuid;  // A PlacementId, if the container gets an instance that is created for it.
  MilliGpu milli;
  std::int64_t mebibytes = 0;

  bool operator==(const GpuGrant&) const = default;
};

using GpuGrants = std::map<std::string, std::vector<GpuGrant>>;  // Keyed by container.

// Distributes a pod's GPUs among its containers. `gpus` are in the order of the pod's parts, and so
// are their `ids`, which are needed only if some are PlacementIds.
GpuGrants grants_on(std::span<const GpuContainer> containers, std::span<const Gpu* const> gpus,
                    std::span<const std::string> ids = {});

// Reverses grants_on(): returns the pod's UUIDs in the order of its parts. The result is empty
// unless every container has as many grants as it requests GPUs.
std::vector<std::string> uuids_by_part(std::span<const GpuContainer> containers,
                                       const GpuGrants& grants);

std::string encode_gpus_annotation(const GpuGrants& grants);

// Anybody may have written the annotation, so one that cannot be read counts as empty.
GpuGrants decode_gpus_annotation(const std::string& annotation);
// Decodes the same format from parsed JSON. The caller must check take_problem().
GpuGrants decode_gpu_grants(const Json& root);

}  // namespace kerf
