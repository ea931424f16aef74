#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s/dialects/dialects.h"
#include "k8s/dialects/peer_gpus.h"

namespace kerf {

// Translates the resources and annotations of one other GPU scheduler into Kerf's terms. Each
// system defines its Dialect in a file of its own, and leaves null the functions that it does not
// need. The functions report invalid values with Json::reject().
struct Dialect {
  // The spec.schedulerName of that system's pods.
  std::string_view scheduler_name;

  // Removes the system's resources from a container's `amounts`, and returns what they request.
  std::optional<ContainerGpuRequest> (*take_request)(ResourceAmounts& amounts) = nullptr;
  // A resource that takes nothing from a node, and so is dropped from every container.
  std::string_view ignored_resource;
  // Whether a limit on this resource in an ElasticQuota must be skipped, because take_request()
  // translates the resource before any pod is charged for it.
  bool (*is_uncounted_resource)(std::string_view name) = nullptr;

  // Returns the request in a pod's annotations.
  std::optional<AnnotatedRequest> (*decode_annotated_request)(const Json& pod) = nullptr;
  // Whether a pod has such annotations, valid or not.
  bool (*has_annotated_request)(const Json& pod) = nullptr;

  // Adds the restrictions on GPU models and UUIDs that a pod's annotations state.
  void (*add_filters)(const Json& annotations, std::vector<std::string>& models,
                      GpuExtras& extras) = nullptr;

  // Returns the GPUs that the system recorded on a pod when it bound that pod.
  PeerGpus (*decode_recorded_gpus)(const Json& pod,
                                   std::span<const GpuContainer> containers) = nullptr;
};

extern const Dialect kHamiDialect, kVolcanoDialect, kKoordinatorDialect, kKaiDialect, kFgdDialect;

// The dialects, in the order in which they are tried.
inline constexpr std::array kDialects = {
    &kHamiDialect,         // hami.cpp
    &kVolcanoDialect,      // volcano.cpp
    &kKoordinatorDialect,  // koordinator.cpp
    &kKaiDialect,          // kai.cpp
    &kFgdDialect,          // fgd.cpp
};

// Other systems reserve no compute for a pod that requests none, but a share cannot be empty.
inline constexpr MilliGpu kLeastShare{1};

// Reads the number of GPUs in a request, and rejects zero. The result is at least 1.
int read_gpu_count(const Json& count);

// Converts a GPU's index to its placeholder UUID. Any other text is taken to be a UUID already.
std::string uuid_or_placeholder(const std::string& id);

// Returns how many GPUs a pod has in all, or zero if no node could serve one of its containers.
std::size_t gpus_in_all_parts(std::span<const GpuContainer> containers);

}  // namespace kerf
