#include "node/deviceplugin/preferred_allocation.h"

#include <algorithm>
#include <tuple>

#include "model/connected_set.h"

namespace kerf {
namespace {

std::int64_t closeness(const Device& a, const Device& b) {
  if (&a == &b) return 0;  // MIG instances of one GPU cannot talk to each other.
  const Link link = a.link_to(b);
  return closeness_of(link.nvlinks, a.product == b.product, link.pcie_distance);
}

}  // namespace

PluginDevices choose_by_topology(const std::vector<Device>& gpus, const PluginDevices& free,
                                 PluginDevices required, std::size_t size) {
  std::vector<SetCandidate> candidates(free.size());
  for (std::size_t i = 0; i < free.size(); ++i) {
    const Device& gpu = gpus[free[i]->gpu];
    for (const PluginDevice* device : required) {
      candidates[i].closeness_to_required += closeness(gpu, gpus[device->gpu]);
    }
    for (const PluginDevice* device : free) {
      candidates[i].closeness.push_back(closeness(gpu, gpus[device->gpu]));
      candidates[i].same_model_count += gpus[device->gpu].product == gpu.product ? 1 : 0;
    }
  }
  const std::size_t missing = size - std::min(size, required.size());
  for (const std::size_t i : best_connected_set(candidates, missing)) required.push_back(free[i]);
  return required;
}

PluginDevices choose_replicas(const PluginDevices& free, PluginDevices required, std::size_t size,
                              bool pack) {
  struct Replicas {
    PluginDevices left;
    std::size_t taken = 0;
  };
  std::map<std::string, Replicas> by_index;
  for (const PluginDevice* device : free) by_index[device->index].left.push_back(device);
  for (auto& [index, replicas] : by_index) std::ranges::reverse(replicas.left);
  for (const PluginDevice* device : required) ++by_index[device->index].taken;

  const auto rank = [pack](const auto& entry) {
    const Replicas& replicas = entry.second;
    const std::int64_t left = std::ssize(replicas.left);
    return std::tuple(left == 0, pack ? 0 : replicas.taken, pack ? left : -left);
  };
  for (std::size_t count = 0; count < free.size() && required.size() < size; ++count) {
    Replicas& replicas = std::ranges::min_element(by_index, {}, rank)->second;
    required.push_back(replicas.left.back());
    replicas.left.pop_back();
    ++replicas.taken;
  }
  return required;
}

}  // namespace kerf
