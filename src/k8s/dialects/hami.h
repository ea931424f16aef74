#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "k8s/dialects/dialect_table.h"

namespace kerf {

// HAMi's way to share GPUs. Volcano's vGPUs work in the same way under other names, so both
// dialects are instances of this type.
struct HamiScheme {
  std::string_view system;  // The system's name, for messages.

  // The resources of a container. All but `count` are amounts of each GPU.
  std::string_view count;
  std::string_view mebibytes;
  std::string_view memory_percent;
  std::string_view core_percent;

  // The annotations that list the UUIDs which a pod must use, and must avoid.
  std::string_view allowed_uuids;
  std::string_view banned_uuids;
  // The annotations in which the system records a pod's GPUs and its node.
  std::string_view recorded_gpus;
  std::string_view recorded_node;

  // These functions implement the members of a Dialect.
  std::optional<ContainerGpuRequest> take_request(ResourceAmounts& amounts) const;
  bool is_uncounted_resource(std::string_view name) const;
  void add_uuid_filters(const Json& annotations, GpuExtras& extras) const;
  PeerGpus decode_recorded_gpus(const Json& pod, std::span<const GpuContainer> containers) const;
};

}  // namespace kerf
