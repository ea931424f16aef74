#include "scheduler/filters/volumes.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {
namespace {

bool satisfies(const StorageSpec& volume, const StorageSpec& claim) {
  return volume.size >= claim.size && volume.block == claim.block &&
         volume.attributes_class == claim.attributes_class;
}

// A node without any zone label is taken to be in the cluster's only zone.
bool is_in_zones_of(const PersistentVolume& volume, const Node& node) {
  return std::ranges::all_of(volume.zones, [&node](const std::vector<NodeSelectorTerm>& terms) {
    return any_matches(terms, node.name, node.labels);
  });
}

}  // namespace

bool can_reach(const Node& node, const PersistentVolume& volume) {
  return !volume.nodes || any_matches(*volume.nodes, node.name, node.labels);
}

VolumeFilter::VolumeFilter(ClusterIndex& index, const PodConstraints& pod)
    : ledger_(&index.ledger()), object_store_(&index.object_store()) {
  if (pod.volume_claims.empty()) return;
  volumes_ = &index.volumes();
  for (const VolumeClaimUse& use : pod.volume_claims) {
    if (const auto cause = add(use, pod)) {
      problem_ = fmt::format("Its PersistentVolumeClaim {} {}.", in_quotes(use.claim), *cause);
      return;
    }
  }
  std::ranges::stable_sort(unbound_, {}, [](const Unbound& one) { return one.claim->spec.size; });
}

std::optional<std::string> VolumeFilter::add(const VolumeClaimUse& use, const PodConstraints& pod) {
  const auto* claim = object_store_->find<VolumeClaim>(use.claim);
  if (claim == nullptr) return "does not exist";
  if (claim->unusable) return "is being deleted, or has lost its volume";
  if (use.is_ephemeral && claim->owner_uid != pod.uid) return "was made for another pod";
  if (claim->one_pod_only && volumes_->is_in_use(use.claim)) {
    return "is ReadWriteOncePod, and another pod has it";
  }
  if (claim->bound) {
    bound_.push_back(object_store_->find<PersistentVolume>(claim->volume));
    if (bound_.back() == nullptr) return "is bound to a volume that does not exist";
    return std::nullopt;
  }
  const auto* storage_class = object_store_->find<StorageClass>(claim->spec.storage_class);
  if (storage_class == nullptr || !storage_class->waits_for_first_consumer ||
      !claim->volume.empty()) {
    return "is not bound yet";
  }
  Unbound unbound{claim, storage_class, claim->selected_node};
  if (const auto* chosen = volumes_->node_chosen_for(use.claim)) unbound.node = *chosen;
  if (unbound.node.empty()) unbound.promised = promised_to(*claim);
  unbound_.push_back(std::move(unbound));
  return std::nullopt;
}

const PersistentVolume* VolumeFilter::promised_to(const VolumeClaim& claim) const {
  ObjectStore::Names names = object_store_->volumes_claimed_by(claim.name);
  if (const std::string* chosen = volumes_->volume_chosen_for(claim.name)) names.insert(*chosen);
  for (const std::string& name : names) {
    const auto* volume = object_store_->find<PersistentVolume>(name);
    const std::string* chooser = volumes_->claim_that_chose(name);
    if (volume != nullptr && volume->spec.storage_class == claim.spec.storage_class &&
        satisfies(volume->spec, claim.spec) && (chooser == nullptr || *chooser == claim.name) &&
        (volume->claim_uid.empty() || volume->claim_uid == claim.uid)) {
      return volume;
    }
  }
  return nullptr;
}

const PersistentVolume* VolumeFilter::volume_for(const Unbound& unbound, NodeId id,
                                                 const std::vector<VolumeChoice>& taken) const {
  const auto is_taken = [&taken](const PersistentVolume& volume) {
    return contains(taken, volume.name, &VolumeChoice::volume);
  };
  if (unbound.promised != nullptr) {
    return can_reach(ledger_->node(id), *unbound.promised) && !is_taken(*unbound.promised)
               ? unbound.promised
               : nullptr;
  }
  if (!unbound.node.empty()) return nullptr;
  const VolumeClaim& claim = *unbound.claim;
  return volumes_->smallest_free(
      ledger_->nodes().rank_of(id), claim, [&](const PersistentVolume& volume) {
        return satisfies(volume.spec, claim.spec) && claim.volume_selector.matches(volume.labels) &&
               std::ranges::includes(volume.spec.access_modes, claim.spec.access_modes) &&
               !is_taken(volume);
      });
}

void VolumeFilter::narrow(NodeSet& nodes) const {
  const NodeIndex& index = ledger_->nodes();
  for (const PersistentVolume* volume : bound_) {
    if (volume->nodes) nodes &= index.matching_any(*volume->nodes);
    for (const std::vector<NodeSelectorTerm>& terms : volume->zones) {
      nodes &= index.matching_any(terms);
    }
  }
  for (const auto& [claim, storage_class, node, promised] : unbound_) {
    if (promised != nullptr) {
      if (promised->nodes) nodes &= index.matching_any(*promised->nodes);
    } else if (!node.empty()) {
      const std::optional<NodeId> chosen = ledger_->find_node(node);
      nodes &= chosen ? index.set_of({&*chosen, 1}) : index.none();
    } else if (storage_class->provisioner.empty()) {
      nodes &= volumes_->nodes_with_free_volumes(storage_class->name);
    }
  }
}

tl::expected<std::vector<VolumeChoice>, FilterFailure> VolumeFilter::plan(NodeId id) const {
  const Node& node = ledger_->node(id);
  for (const PersistentVolume* volume : bound_) {
    if (!can_reach(node, *volume) || !is_in_zones_of(*volume, node)) {
      return tl::unexpected(FilterFailure::kVolumeElsewhere);
    }
  }
  std::vector<VolumeChoice> choices;
  for (const Unbound& unbound : unbound_) {
    if (const PersistentVolume* volume = volume_for(unbound, id, choices)) {
      choices.push_back({unbound.claim->name, volume->name});
    } else if (unbound.promised != nullptr ||
               (!unbound.node.empty() && unbound.node != node.name)) {
      return tl::unexpected(FilterFailure::kVolumeElsewhere);
    } else if (can_provision(unbound, node)) {
      choices.push_back({unbound.claim->name});
    } else {
      return tl::unexpected(FilterFailure::kNoVolume);
    }
  }
  return choices;
}

bool VolumeFilter::can_provision(const Unbound& unbound, const Node& node) const {
  const StorageClass& storage_class = *unbound.storage_class;
  if (storage_class.provisioner.empty() ||
      (!storage_class.nodes.empty() && !any_matches(storage_class.nodes, node.name, node.labels))) {
    return false;
  }
  const auto* driver = object_store_->find<CsiDriver>(storage_class.provisioner);
  if (driver == nullptr || !driver->reports_capacity) return true;
  return std::ranges::any_of(object_store_->capacities_on(node, storage_class.name),
                             [&](const StorageCapacity* capacity) {
                               return capacity->largest_volume >= unbound.claim->spec.size;
                             });
}

}  // namespace kerf
