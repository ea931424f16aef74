#include "tools/snapshot/node_copies.h"

#include <utility>

#include <fmt/format.h>

namespace kerf {

Node empty_copy_of(const Node& node, std::size_t number) {
  return empty_copy_of(node, fmt::format("new-{}-{}", node.name, number));
}

Node empty_copy_of(const Node& node, std::string name) {
  Node copy = node;
  copy.name = std::move(name);
  std::vector<Labels::Entry> labels = node.labels.entries();
  for (auto& [key, value] : labels) {
    if (key == "kubernetes.io/hostname") value = copy.name;
  }
  copy.labels = Labels(std::move(labels));
  // A new node does not inherit the original's troubles, such as a cordon or a failed GPU.
  std::erase_if(copy.taints,
                [](const Taint& taint) { return taint.key.starts_with("node.kubernetes.io/"); });
  for (Gpu& gpu : copy.gpus) gpu.healthy = true;
  copy.holders.reset();
  return copy;
}

ResourceSlice copy_of(ResourceSlice slice, const std::string& node) {
  std::vector<PublishedDevice> devices = *slice.devices;
  slice.available_on = {node};
  for (PublishedDevice& device : devices) device.available_on = slice.available_on;
  slice.devices = Shared(std::move(devices));
  slice.name = fmt::format("{}-{}", node, slice.name);
  slice.pool = fmt::format("{}-{}", node, slice.pool);
  return slice;
}

std::vector<ClusterObject> slices_for(const Node& copy, const Node& node,
                                      std::span<const ClusterObject> objects) {
  std::vector<ClusterObject> slices;
  for (const ClusterObject& cluster_object : objects) {
    const auto* original = std::get_if<ResourceSlice>(&cluster_object);
    if (original == nullptr || original->available_on.node != node.name) continue;
    slices.emplace_back(copy_of(*original, copy.name));
  }
  return slices;
}

}  // namespace kerf
