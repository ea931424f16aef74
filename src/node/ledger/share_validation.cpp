#include "node/ledger/share_validation.h"

#include <algorithm>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "model/gpu_kind.h"

namespace kerf {

Result<std::vector<GpuGrant>> validate_shares(const KubeletAdmission& admission,
                                              const NodeInventory& inventory,
                                              const AllocationStore& allocations,
                                              const PreparedClaimStore& claims) {
  if (!admission.pod) return failed("the agent cannot tell which pod this share is for");
  if (admission.pod->chosen.empty()) {
    return failed(
        "no GPU was chosen for this share. Leave out nodeName, and set schedulerName: kerf");
  }
  if (admission.chosen() == nullptr) {
    return failed("the annotation kerf.dev/gpus does not match the container's limits");
  }
  const GpuDemand& demand = admission.container->request.demand;
  std::vector<GpuGrant> shares;
  for (const GpuGrant& chosen : *admission.chosen()) {
    const auto device =
        std::ranges::find(inventory.plan.shareable, chosen.uuid, &PluginDevice::uuid);
    if (device == inventory.plan.shareable.end() || !inventory.is_healthy(*device)) {
      return failed("GPU {} is faulty, or is not offered for shares", in_quotes(chosen.uuid));
    }
    const Bytes memory = inventory.discovery.gpus[device->gpu].usable_memory();
    shares.push_back({chosen.uuid, demand.each, demand.mebibytes_of(memory)});
    GpuGrant use = allocations.usage_with(*admission.pod, *admission.container, shares.back());
    add_to(use, claims.usage_of(chosen.uuid));
    if (use.milli > kWholeGpu || kMebibyte * use.mebibytes > memory) {
      return failed("GPU {} has no room for this share", device->index);
    }
  }
  return shares;
}

Result<> validate_placement(const ContainerGpuRequest& request, const PlacementId& placement,
                            const NodeInventory& inventory) {
  const Device* gpu = inventory.discovery.find(placement.gpu);
  const MigProfile* profile =
      gpu != nullptr ? find_profile(*gpu->mig_profiles, placement.profile) : nullptr;
  if (profile == nullptr || profile->placement_at(placement.start) == nullptr) {
    return failed("this node has no MIG placement {}", in_quotes(placement.text()));
  }
  const bool is_as_asked = request.resource == names::kShareResource
                               ? holds(*profile, request.demand)
                               : request.resource == mig_resource(profile->name);
  if (!is_as_asked) {
    return failed("the annotation kerf.dev/gpus does not match the container's limits");
  }
  return {};
}

}  // namespace kerf
