#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s/json/json.h"
#include "model/request.h"

namespace kerf {

// A container's resources, by name.
using ResourceAmounts = std::map<std::string_view, Json>;

// Reads a `resources` field. As in Kubernetes, a limit serves as the request if there is none.
ResourceAmounts requested_amounts(const Json& resources);

// The GPUs that one container requests under one resource name. A share is a fraction of a GPU's
// compute and memory.
struct ContainerGpuRequest {
  GpuDemand demand;
  // The resource through which the kubelet gets the GPUs from a device plugin.
  std::string resource;
  // Describes how the container requests its GPUs, such as "KAI's gpu-fraction", if the webhook has
  // to rewrite that into `resource`. Empty if the kubelet understands the request as it is.
  std::string dialect;
  std::vector<std::string> written_as;  // The resource names that the container uses.

  // Makes a request for whole GPUs if `demand` amounts to that, and for shares otherwise.
  static ContainerGpuRequest of(GpuDemand demand, std::string dialect);

  // Returns the request as amounts of Kerf's and NVIDIA's resources, as the webhook writes it.
  std::map<std::string, std::int64_t> native_amounts() const;
  // Returns the amount of `resource` that the request needs.
  std::int64_t units() const;
};

// Returns the pool of GPUs behind a resource name, or nothing if Kerf does not allocate individual
// GPUs or shares for that name.
std::optional<GpuPool> pool_of_resource(std::string_view resource);

// Removes Kerf's, NVIDIA's and AMD's GPU resources from `amounts`, and returns what they request.
std::vector<ContainerGpuRequest> take_native_requests(ResourceAmounts& amounts);

// Removes a resource from `amounts`, adds its name to `taken`, and returns its amount. Returns
// nothing if `amounts` lacks the resource.
std::optional<Json> take_resource(ResourceAmounts& amounts, std::string_view name,
                                  std::vector<std::string>& taken);

// Reads "mig" or "none", and returns whether it is the first.
bool read_isolation(const Json& value);

// Reads an amount of GPU memory in MiB, and rejects one that no GPU could have.
Bytes read_gpu_mebibytes(const Json& mebibytes);

}  // namespace kerf
