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

struct GpuGrant {
  std::string uuid;
  MilliGpu milli;
  std::int64_t mebibytes = 0;

  bool operator==(const GpuGrant&) const = default;
};

using GpuGrants = std::map<std::string, std::vector<GpuGrant>>;  // By container.

// `gpus` are those of the pod's parts, in order.
GpuGrants grants_on(std::span<const GpuContainer> containers, std::span<const Gpu* const> gpus);

// The reverse: the UUIDs of the pod's parts, in order. Empty unless every container has its number.
std::vector<std::string> uuids_by_part(std::span<const GpuContainer> containers,
                                       const GpuGrants& grants);

std::string encode_gpus_annotation(const GpuGrants& grants);

// Anybody may have written it, so one that cannot be read counts as empty.
GpuGrants decode_gpus_annotation(const std::string& annotation);
GpuGrants decode_gpu_grants(const Json& root);

}  // namespace kerf
