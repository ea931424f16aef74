// The methods of NodeGpuLedger for the MIG instances that are created on demand.

#include <algorithm>

#include "node/ledger/node_gpu_ledger.h"
#include "node/ledger/share_validation.h"

namespace kerf {

NodeGpuLedger::MigWork NodeGpuLedger::set_aside_for_mig(std::span<const std::string> candidates) {
  const std::scoped_lock lock(mutex_);
  MigWork work{mig_.held_placements()};
  std::set<std::string> gpus;
  for (const std::string& id : work.placements) gpus.emplace(parent_uuid(id));
  const auto idle = std::ranges::find_if(candidates, [this](const std::string& gpu) {
    return !is_used_without_mig(gpu) && !mig_.has_any_on(gpu);
  });
  if (idle != candidates.end()) gpus.insert(work.idle_gpu = *idle);
  if (std::exchange(set_aside_, gpus) != gpus) update_lists();
  return work;
}

bool NodeGpuLedger::is_used_without_mig(const std::string& gpu) const {
  return availability().other_resource_holding(gpu, "") || holdings_.is_promised(gpu);
}

Millis NodeGpuLedger::patience_for(const std::string& id) const {
  return is_placement_id(id) || availability().is_kept_for_mig(id) ? kMigTimeout : kWaitTimeout;
}

Result<> NodeGpuLedger::check_room_for_instance(const std::string& holder,
                                                const std::string& placement) const {
  const PlacementId wanted = *PlacementId::parse(placement);
  const Device* gpu = inventory_->discovery.find(wanted.gpu);
  if (gpu == nullptr || !inventory_->plan.is_on_demand(wanted.gpu) ||
      inventory_->faults.contains(wanted.gpu)) {
    return failed("GPU {} is faulty, or is not offered for MIG instances", wanted.gpu);
  }
  if (is_used_without_mig(wanted.gpu)) return failed("GPU {} is in use without MIG", gpu->index);
  if ((mig_.taken_from(holder, *gpu) & slices_of(*gpu->mig_profiles, wanted)) != 0) {
    return failed("GPU {} has another instance where {} would start at slice {}", gpu->index,
                  wanted.profile, wanted.start);
  }
  return {};
}

std::set<std::string> NodeGpuLedger::Locked::closed_to_claims() const {
  std::set<std::string> closed = ledger_->holdings_.held_or_promised();
  for (const PluginDevice& device : inventory()->plan.on_demand) {
    const Device& gpu = inventory()->discovery.gpus[device.gpu];
    if (ledger_->mig_.has_any_on(gpu.uuid)) closed.insert(gpu.uuid);
    const bool is_all_taken = ledger_->is_used_without_mig(gpu.uuid);
    const MigSlices taken = ledger_->mig_.taken_from("", gpu) | ledger_->mig_.promised_on(gpu);
    for (const MigProfile& profile : *gpu.mig_profiles) {
      for (const auto& [start, slices] : profile.placements) {
        if (is_all_taken || (slices & taken) != 0) {
          closed.insert(PlacementId{gpu.uuid, profile.name, start}.text());
        }
      }
    }
  }
  return closed;
}

Result<> NodeGpuLedger::Locked::book_placements(const KubeletAdmission& admission) {
  std::vector<GpuGrant> grants = *admission.chosen();
  std::erase_if(grants, [](const GpuGrant& grant) { return !is_placement_id(grant.uuid); });
  for (const GpuGrant& grant : grants) {
    const PlacementId placement = *PlacementId::parse(grant.uuid);
    KERF_TRY(validate_placement(admission.container->request, placement, *inventory()));
  }
  const auto check_room = [&]() -> Result<> {
    for (const GpuGrant& grant : grants) {
      KERF_TRY(ledger_->check_room_for_instance(admission.pod->uid, grant.uuid));
    }
    return {};
  };
  const auto has_failed = [this](const GpuGrant& grant) {
    const Device* gpu = inventory()->discovery.find(parent_uuid(grant.uuid));
    return gpu != nullptr && !gpu->mig_failure.empty();
  };
  // The last holder may have ended a moment ago, and its instance has to be destroyed first.
  wait_until(kMigTimeout, [&] { return check_room() || std::ranges::any_of(grants, has_failed); });
  if (const auto failing = std::ranges::find_if(grants, has_failed); failing != grants.end()) {
    KERF_TRY(await_instance(failing->uuid));
  }
  KERF_TRY(check_room());
  book_shares(admission, std::move(grants));
  return {};
}

Result<> NodeGpuLedger::Locked::await_instance(const std::string& id) {
  const std::optional<PlacementId> placement = PlacementId::parse(id);
  if (!placement) return {};
  const auto exists = [&] { return inventory()->discovery.find_instance_at(id) != nullptr; };
  const auto failure = [&]() -> std::string {
    const Device* gpu = inventory()->discovery.find(placement->gpu);
    return gpu != nullptr ? gpu->mig_failure : "the GPU has gone";
  };
  wait_until(kMigTimeout, [&] { return exists() || !failure().empty(); });
  if (exists()) return {};
  return failed("the MIG instance {} could not be created on {}: {}", placement->profile,
                placement->gpu, failure().empty() ? "the driver took too long" : failure());
}

}  // namespace kerf
