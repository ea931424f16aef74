#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s/json/json.h"
#include "model/request.h"

namespace kerf {

// A container's resources. Kubernetes takes a limit for the request where there is none.
using ResourceAmounts = std::map<std::string_view, Json>;
ResourceAmounts requested_amounts(const Json& resources);

// The GPUs that one container asks for under one name.
struct ContainerGpuRequest {
  GpuDemand demand;
  std::string resource;  // The name under which the kubelet gets them from a device plugin.
  // Set if the container does not have `resource` as it should, and so needs the webhook: how it
  // asks instead, in words.
  std::string dialect;
  std::vector<std::string> written_as;  // The resources that it does have.

  // Whole GPUs if that is what `demand` amounts to, and otherwise shares.
  static ContainerGpuRequest of(GpuDemand demand, std::string dialect);

  // In Kerf's own terms.
  std::map<std::string, std::int64_t> native_amounts() const;
  // How many of `resource`.
  std::int64_t units() const;
};

// Absent unless the resource is one under which GPUs are allocated one by one or in shares.
std::optional<GpuPool> pool_of_resource(std::string_view resource);

// Those in Kerf's own terms and NVIDIA's. What they use is taken out of `amounts`.
std::vector<ContainerGpuRequest> take_native_requests(ResourceAmounts& amounts);

// Takes a resource out of `amounts`, and notes its name in `taken`. Absent if it is not there.
std::optional<Json> take_resource(ResourceAmounts& amounts, std::string_view name,
                                  std::vector<std::string>& taken);

// Checks that `mebibytes` is a number of them that a GPU could have.
Bytes read_gpu_mebibytes(const Json& mebibytes);

}  // namespace kerf
