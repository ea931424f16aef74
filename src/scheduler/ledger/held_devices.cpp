#include "scheduler/ledger/held_devices.h"

#include <algorithm>
#include <cstdint>

#include "base/containers.h"

namespace kerf {

void HeldDevices::count(const Booking& booking, int sign) {
  for (const ResourceClaimUse& use : booking.constraints->resource_claims) {
    if (!use.allocation) continue;
    const DeviceAllocation& allocation = **use.allocation;
    if (!use.is_real()) {
      count_devices(allocation, sign);
      continue;
    }
    std::vector<Holding>& holdings = by_claim_[use.claim];
    auto holding = std::ranges::find_if(holdings, [&allocation](const Holding& one) {
      return one.allocation->has_the_devices_of(allocation);
    });
    if (holding == holdings.end()) {
      holding = holdings.insert(holding, {*use.allocation});
      count_devices(allocation, 1);
    }
    holding->carriers += sign;
    if (booking.is_a_pod()) holding->pods += sign;
    if (booking.is_a_pod() && booking.state != BookingState::kTerminating) holding->staying += sign;
    if (holding->carriers > 0) continue;
    count_devices(allocation, -1);
    holdings.erase(holding);
    if (holdings.empty()) by_claim_.erase(use.claim);
  }
}

void HeldDevices::count_devices(const DeviceAllocation& allocation, int sign) {
  for (const AllocatedDevice& device : allocation.devices) {
    if (device.admin) continue;
    const auto entry =
        by_device_.try_emplace(device_id(device.driver, device.pool, device.device)).first;
    Use& use = entry->second;
    use.holders += sign;
    if (device.share) {
      for (const auto& [name, amount] : *device.share) use.shared[name] += WideInt{amount} * sign;
    } else {
      use.exclusive += sign;
    }
    if (use.holders == 0) by_device_.erase(entry);
  }
}

const HeldDevices::Use* HeldDevices::find(const std::string& device_id) const {
  return find_or_null(by_device_, device_id);
}

std::span<const HeldDevices::Holding> HeldDevices::holdings_of(const std::string& claim) const {
  const auto entry = by_claim_.find(claim);
  return entry != by_claim_.end() ? std::span(entry->second) : std::span<const Holding>();
}

void add_claimed_gpus(const Node& node, const DeviceAllocation& allocation, GpuAllocations& gpus) {
  for (const AllocatedDevice& device : allocation.devices) {
    const auto gpu = device.admin || device.gpu.empty() ? std::nullopt : find_gpu(node, device.gpu);
    if (gpu) gpus.push_back(allocation_on(node, *gpu, device.part, device.gpu));
  }
}

}  // namespace kerf
