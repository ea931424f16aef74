#include "node/ledger/held_shares.h"

#include <algorithm>

#include <fmt/format.h>

namespace kerf {

HeldShare HeldShare::of_container(const std::string& pod_uid, const std::string& container,
                                  const GpuGrant& amount) {
  return {fmt::format("{}_{}_{}", pod_uid, container, amount.uuid), amount, pod_uid, container};
}

HeldShare HeldShare::of_claim(const std::string& uid, const AllocatedClaim& claim,
                              std::size_t position) {
  return {.name = fmt::format("{}_{}", uid, position),
          .amount = claim.devices[position].amount,
          .claim = claim.name};
}

std::vector<HeldShare> held_shares(const AllocationStore& allocations,
                                   const PreparedClaimStore& claims) {
  std::vector<HeldShare> all;
  for (const auto& [uid, entry] : allocations.by_uid()) {
    for (const auto& [container, shares] : entry.shares) {
      for (const GpuGrant& share : shares) {
        all.push_back(HeldShare::of_container(uid, container, share));
      }
    }
  }
  for (const auto& [uid, claim] : claims.by_uid()) {
    for (std::size_t i = 0; i < claim.devices.size(); ++i) {
      if (!claim.devices[i].is_admin_access()) all.push_back(HeldShare::of_claim(uid, claim, i));
    }
  }
  return all;
}

bool is_partial_gpu(const GpuGrant& amount, const NodeInventory& inventory) {
  const auto gpu = std::ranges::find(inventory.discovery.gpus, amount.uuid, &Device::uuid);
  return gpu != inventory.discovery.gpus.end() && amount.milli > MilliGpu() &&
         (amount.milli < kWholeGpu || kMebibyte * (amount.mebibytes + 1) <= gpu->usable_memory());
}

std::map<std::string, Bytes> memory_allowed(const std::vector<HeldShare>& shares,
                                            const NodeInventory& inventory, const LocalPod& pod,
                                            const std::string& container) {
  std::map<std::string, GpuGrant> sums;
  for (const HeldShare& share : shares) {
    const bool is_direct =
        share.pod_uid == pod.uid && (container.empty() || share.container == container);
    if (!is_direct && std::ranges::count(pod.claims, share.claim) == 0) continue;
    add_to(sums.try_emplace(share.amount.uuid, GpuGrant{share.amount.uuid}).first->second,
           share.amount);
  }
  std::map<std::string, Bytes> allowed;
  for (const auto& [uuid, sum] : sums) {
    // On a card that does not report its memory, shares have 0 MiB, which is not a limit.
    if (sum.mebibytes > 0 && is_partial_gpu(sum, inventory)) {
      allowed[uuid] = kMebibyte * sum.mebibytes;
    }
  }
  return allowed;
}

}  // namespace kerf
