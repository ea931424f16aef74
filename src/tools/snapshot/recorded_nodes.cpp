#include "tools/snapshot/recorded_nodes.h"

#include <algorithm>
#include <utility>

#include "k8s/fields/container_gpus.h"

namespace kerf {

Node upgraded_from_v1(Node node) {
  const auto has_a_real_uuid = [](const Gpu& gpu) {
    return gpu.uuid != placeholder_uuid(gpu.index);
  };
  // Without an inventory, the kubelet's counts are all that is known about the GPUs.
  if (!node.holders && std::ranges::none_of(node.gpus, has_a_real_uuid)) return node;
  std::erase_if(node.resources, [&node](const auto& entry) {
    const auto pool = pool_of_resource(entry.first);
    const auto is_offered = [&pool](const Gpu& gpu) { return is_listed_in(gpu, *pool); };
    if (!pool || std::ranges::none_of(node.gpus, is_offered)) return false;
    node.gpu_resources[entry.first] = {*pool, entry.second};
    return true;
  });
  return node;
}

Node without_kubelet_lag(Node node) {
  node = upgraded_from_v1(std::move(node));
  for (auto& [name, resource] : node.gpu_resources) resource.allocatable.reset();
  return node;
}

}  // namespace kerf
