// The desk's dealings with claims.

#include <algorithm>

#include "base/clock.h"
#include "base/file.h"
#include "k8s/fields/names.h"
#include "node/container/cdi_spec.h"
#include "node/deviceplugin/device_plugin.h"
#include "node/dra/claim_allocation.h"
#include "node/inventory/dra_devices.h"

namespace kerf {

// The book is written before the spec and cleared after it. So wherever the agent is killed, no
// container can be given a GPU that the book has as free.
Result<std::vector<PreparedDevice>> DeviceDesk::prepare(const std::string& uid,
                                                        const AllocatedClaim& claim) {
  Lock lock(mutex_);
  const auto known = prepared_.by_uid().find(uid);
  const bool is_new = known == prepared_.by_uid().end() || known->second != claim;
  KERF_TRY(check_claimed_devices(claim, *inventory_, is_new));
  if (is_new) {
    // The kubelet asks for a claim only when it is done with any earlier one of that name.
    for (const auto& [other_uid, other] : std::map(prepared_.by_uid())) {
      if (other.name == claim.name && other_uid != uid) KERF_TRY(release(other_uid));
    }
    // A holder may have ended a moment ago, and the kubelet is slow to try again.
    changed_.wait_for(lock, std::chrono::milliseconds(kPatience.count()),
                      [&] { return check_room(uid, claim).has_value(); });
    KERF_TRY(check_room(uid, claim));
    KERF_TRY(prepared_.record(uid, claim));
    update_lists();
  }
  return write_claim_spec(*inventory_, uid, claim);
}

Result<> DeviceDesk::check_room(const std::string& uid, const AllocatedClaim& claim) const {
  for (const DraDevice& device : dra_devices_of(*inventory_)) {
    GpuGrant use = claim.use_of(device.uuid);
    if (use.milli == MilliGpu()) continue;
    const std::string gpu = fmt::format("GPU {} ({})", device.index, device.uuid);
    if (const auto rival =
            claims_.other_resource_holding(device.uuid, std::string(names::kShareResource))) {
      return failed("{} is held by a pod as {}", gpu, *rival);
    }
    // Such a pod would fail for good, and a claim can wait.
    if (claims_.is_promised(device.uuid)) return failed("{} has been chosen for a pod", gpu);
    const GpuGrant of_claims = prepared_.use_of(device.uuid, uid);
    if (of_claims.milli >= kWholeGpu) return failed("{} is held by another claim", gpu);
    GpuGrant others = book_.use_with_promises(device.uuid, node_pods_);
    add_to(others, of_claims);
    add_to(use, others);
    if (use.milli > kWholeGpu || use.mebibytes > device.mebibytes) {
      return failed("{} has no room: shares hold {} thousandths of it and {} of its {} MiB", gpu,
                    others.milli.count(), others.mebibytes, device.mebibytes);
    }
  }
  return {};
}

Result<> DeviceDesk::unprepare(const std::string& uid) {
  const Lock lock(mutex_);
  return release(uid);
}

Result<> DeviceDesk::release(const std::string& uid) {
  KERF_TRY(remove_claim_spec(inventory_->config, uid));
  KERF_TRY(prepared_.erase(uid));
  update_lists();
  return {};
}

Result<> DeviceDesk::sync_claims() {
  const Lock lock(mutex_);
  for (const std::string& uid : prepared_.find_abandoned(node_pods_, steady_now())) {
    log::warn("releasing the claim {}, which no pod here names", prepared_.by_uid().at(uid).name);
    KERF_TRY(release(uid));
  }
  const bool are_outdated = std::exchange(specs_follow_, inventory_) != inventory_;
  Result<> outcome;
  for (const auto& [uid, claim] : prepared_.by_uid()) {
    if (!are_outdated && is_there(claim_spec_path(inventory_->config, uid))) continue;
    if (const auto written = write_claim_spec(*inventory_, uid, claim); !written) {
      // An old one may name the device node of what is another GPU by now.
      outcome = remove_claim_spec(inventory_->config, uid).and_then([&] {
        return Result<>(Failure(written.error()));
      });
    }
  }
  return outcome;
}

bool DeviceDesk::has_claims() {
  const Lock lock(mutex_);
  return !prepared_.by_uid().empty();
}

std::map<std::string, AllocatedClaim> DeviceDesk::prepared() {
  const Lock lock(mutex_);
  return prepared_.by_uid();
}

std::set<std::string> DeviceDesk::claims_on_gpus() {
  const Lock lock(mutex_);
  const auto is_of_a_gpu = [](const ClaimedDevice& device) {
    return !device.is_admin_access() && !device.amount.uuid.starts_with("MIG-");
  };
  std::set<std::string> found;
  for (const auto& [uid, claim] : prepared_.by_uid()) {
    if (std::ranges::any_of(claim.devices, is_of_a_gpu)) found.insert(claim.name);
  }
  return found;
}

PoolState DeviceDesk::pool_state() {
  const Lock lock(mutex_);
  return {inventory_, node_pods_.node_uid, node_pods_.cordoned, claims_.held_or_promised()};
}

}  // namespace kerf
