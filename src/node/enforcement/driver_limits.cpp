#include "node/enforcement/driver_limits.h"

#include <optional>

#include "base/file.h"
#include "node/usage/cgroups.h"

namespace kerf {

Result<> DriverLimits::apply(const NodeInventory& inventory, const std::vector<HeldShare>& shares,
                             const NodePods& node_pods, const GpuBackend& backend) {
  const std::string& root = inventory.config.colocation.cgroup_root;
  const Cgroups cgroups(root);
  std::optional<std::map<std::string, std::string>> pod_cgroups;
  const std::set<std::string> before = std::exchange(limited_, {});
  for (const auto& [name, pod] : node_pods.pods) {
    if (!pod->metered) continue;
    for (const MeteredContainer& container : pod->metered->containers) {
      if (before.contains(container.id)) limited_.insert(container.id);
      if (container.id.empty() || limited_.contains(container.id)) continue;
      const auto allowed = memory_allowed(shares, inventory, *pod, container.name);
      if (allowed.empty()) continue;
      if (!pod_cgroups) pod_cgroups = cgroups.find_pods();
      const auto parent = pod_cgroups->find(pod->uid);
      const auto cgroup = parent != pod_cgroups->end()
                              ? cgroups.find_container(parent->second, container.id)
                              : std::nullopt;
      if (!cgroup) continue;
      const std::string folder = root + *cgroup;
      for (const auto& [uuid, bytes] : allowed) {
        // The container may just have ended.
        if (auto set = backend.limit_memory(uuid, folder, bytes); !set && path_exists(folder)) {
          return set;
        }
      }
      limited_.insert(container.id);
    }
  }
  return {};
}

}  // namespace kerf
