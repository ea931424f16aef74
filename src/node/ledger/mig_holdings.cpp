#include "node/ledger/mig_holdings.h"

#include <algorithm>

namespace kerf {
namespace {

void add_placements(const GpuGrants& grants, const std::string& holder,
                    std::map<std::string, std::string>& holders) {
  for (const auto& [container, own] : grants) {
    for (const GpuGrant& grant : own) {
      if (is_placement_id(grant.uuid)) holders.emplace(grant.uuid, holder);
    }
  }
}

MigSlices slices_on(const Device& gpu, const std::string& id) {
  const std::optional<PlacementId> placement = PlacementId::parse(id);
  return placement && placement->gpu == gpu.uuid ? slices_of(*gpu.mig_profiles, *placement) : 0;
}

}  // namespace

void MigHoldings::update(const NodePods& node_pods, const AllocationStore& allocations,
                         const std::map<std::string, AllocatedClaim>& claims) {
  held_.clear();
  promised_.clear();
  for (const auto& [uid, entry] : allocations.by_uid()) add_placements(entry.shares, uid, held_);
  for (const auto& [uid, claim] : claims) {
    for (const ClaimedDevice& device : claim.devices) {
      if (is_placement_id(device.amount.uuid) && !device.is_admin_access()) {
        held_.emplace(device.amount.uuid, uid);
      }
    }
  }
  // The agent's own record of a running pod may have been lost in a power cut.
  for (const auto& [name, pod] : node_pods.pods) {
    if (pod->finished || pod->containers.empty()) continue;
    add_placements(pod->chosen, pod->uid, pod->started ? held_ : promised_);
  }
}

std::set<std::string> MigHoldings::held_placements() const {
  std::set<std::string> placements;
  for (const auto& [id, holder] : held_) placements.insert(id);
  return placements;
}

bool MigHoldings::has_any_on(const std::string& gpu) const {
  const auto is_on_it = [&gpu](const auto& one) { return parent_uuid(one.first) == gpu; };
  return std::ranges::any_of(held_, is_on_it) || std::ranges::any_of(promised_, is_on_it);
}

MigSlices MigHoldings::taken_from(const std::string& holder, const Device& gpu) const {
  MigSlices taken = 0;
  for (const auto& [id, uid] : held_) {
    if (uid != holder) taken |= slices_on(gpu, id);
  }
  for (const GpuInstance& instance : gpu.gpu_instances) {
    const std::string id = PlacementId{gpu.uuid, instance.profile, instance.start}.text();
    if (!held_.contains(id)) taken |= slices_on(gpu, id);
  }
  return taken;
}

MigSlices MigHoldings::promised_on(const Device& gpu) const {
  MigSlices slices = 0;
  for (const auto& [id, uid] : promised_) slices |= slices_on(gpu, id);
  return slices;
}

}  // namespace kerf
