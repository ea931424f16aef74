#include "node/container/shares.h"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "node/container/container_edits.h"
#include "node/enforcement/limit_folder.h"

namespace kerf {

Result<ContainerEdits> edits_for_shares(const NodeInventory& inventory,
                                        const std::vector<GpuGrant>& shares,
                                        const std::string& pod_uid, const std::string& container) {
  PluginDevices devices;
  std::vector<GpuGrant> in_order;  // The order in which the container will see its GPUs.
  for (const PluginDevice& device : inventory.plan.shareable) {
    const auto share = std::ranges::find(shares, device.uuid, &GpuGrant::uuid);
    if (share == shares.end()) continue;
    devices.push_back(&device);
    in_order.push_back(*share);
  }
  ContainerEdits edits = edits_for(inventory, devices);
  add_share_sizes(inventory, in_order, edits);
  for (const GpuGrant& share : in_order) {
    KERF_TRY(add_limit(inventory, HeldShare::of_container(pod_uid, container, share), edits));
  }
  return edits;
}

void add_share_sizes(const NodeInventory& inventory, const std::vector<GpuGrant>& shares,
                     ContainerEdits& edits) {
  std::vector<std::int64_t> millis;
  std::vector<std::int64_t> mebibytes;
  std::vector<std::string> mps_limits;
  for (const GpuGrant& share : shares) {
    if (share.mebibytes > 0) {
      mps_limits.push_back(fmt::format("{}={}M", millis.size(), share.mebibytes));
    }
    millis.push_back(share.milli.count());
    mebibytes.push_back(share.mebibytes);
  }
  edits.variables["KERF_GPU_MILLI"] = absl::StrJoin(millis, ",");
  edits.variables["KERF_GPU_MEMORY_MIB"] = absl::StrJoin(mebibytes, ",");
  if (inventory.enforcement.mode != EnforcementMode::kMps) return;
  add_mps(inventory.config, kSharesMpsFolder, edits);
  // MPS has one percentage for all of a process's GPUs.
  edits.variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] =
      std::to_string((std::ranges::max(millis) + 9) / 10);
  if (mps_limits.empty()) return;
  edits.variables["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"] = absl::StrJoin(mps_limits, ",");
}

}  // namespace kerf
