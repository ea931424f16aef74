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

struct VolumeFilter::Others {
  explicit Others(const Ledger& ledger) {
    ledger.for_each_node([&](NodeId node) {
      for (const Booking& booking : ledger.bookings(node)) {
        for (const VolumeClaimUse& use : booking.constraints->volume_claims) {
          claims_in_use.insert(use.claim);
        }
        for (const auto& [claim, volume] : booking.constraints->volume_choices) {
          if (volume.empty()) {
            node_by_claim[claim] = ledger.node(node).name;
          } else {
            claim_by_volume[volume] = claim;
          }
        }
      }
    });
  }

  std::set<std::string_view> claims_in_use;
  std::map<std::string_view, std::string_view> node_by_claim;
  std::map<std::string_view, std::string_view> claim_by_volume;
};

VolumeFilter::VolumeFilter(const Ledger& ledger, const ObjectStore& object_store,
                           const PodConstraints& pod)
    : object_store_(&object_store) {
  if (pod.volume_claims.empty()) return;
  const Others others(ledger);
  for (const VolumeClaimUse& use : pod.volume_claims) {
    if (const auto cause = add(use, pod, others)) {
      problem_ = fmt::format("Its PersistentVolumeClaim {} {}.", in_quotes(use.claim), *cause);
      return;
    }
  }
  std::ranges::stable_sort(unbound_, {}, [](const Unbound& one) { return one.claim->spec.size; });
}

std::optional<std::string> VolumeFilter::add(const VolumeClaimUse& use, const PodConstraints& pod,
                                             const Others& others) {
  const auto* claim = object_store_->find<VolumeClaim>(use.claim);
  if (claim == nullptr) return "does not exist";
  if (claim->unusable) return "is being deleted, or has lost its volume";
  if (use.is_ephemeral && claim->owner_uid != pod.uid) return "was made for another pod";
  if (claim->one_pod_only && others.claims_in_use.contains(use.claim)) {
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
  if (const auto* chosen = find_or_null(others.node_by_claim, use.claim)) unbound.node = *chosen;
  if (unbound.node.empty()) find_candidates(unbound, others);
  unbound_.push_back(std::move(unbound));
  return std::nullopt;
}

void VolumeFilter::find_candidates(Unbound& unbound, const Others& others) const {
  const VolumeClaim& claim = *unbound.claim;
  for (const auto& [name, volume] : object_store_->all<PersistentVolume>()) {
    if (volume.spec.storage_class != claim.spec.storage_class ||
        !satisfies(volume.spec, claim.spec)) {
      continue;
    }
    const auto* promise = find_or_null(others.claim_by_volume, name);
    const std::string_view owner = promise != nullptr ? *promise : volume.claim;
    if (owner == claim.name && (volume.claim_uid.empty() || volume.claim_uid == claim.uid)) {
      unbound.candidates = {&volume};
      unbound.is_promised = true;
      return;
    }
    if (owner.empty() && volume.available && claim.volume_selector.matches(volume.labels) &&
        std::ranges::includes(volume.spec.access_modes, claim.spec.access_modes)) {
      unbound.candidates.push_back(&volume);
    }
  }
  std::ranges::stable_sort(unbound.candidates, {},
                           [](const PersistentVolume* one) { return one->spec.size; });
}

tl::expected<std::vector<VolumeChoice>, FilterFailure> VolumeFilter::plan(const Node& node) const {
  for (const PersistentVolume* volume : bound_) {
    if (!can_reach(node, *volume) || !is_in_zones_of(*volume, node)) {
      return tl::unexpected(FilterFailure::kVolumeElsewhere);
    }
  }
  std::vector<VolumeChoice> choices;
  for (const Unbound& unbound : unbound_) {
    const auto volume = std::ranges::find_if(unbound.candidates, [&](const PersistentVolume* one) {
      return can_reach(node, *one) && !contains(choices, one->name, &VolumeChoice::volume);
    });
    if (volume != unbound.candidates.end()) {
      choices.push_back({unbound.claim->name, (*volume)->name});
    } else if (unbound.is_promised || (!unbound.node.empty() && unbound.node != node.name)) {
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
  return std::ranges::any_of(object_store_->all<StorageCapacity>(), [&](const auto& entry) {
    const StorageCapacity& capacity = entry.second;
    return capacity.storage_class == storage_class.name &&
           capacity.largest_volume >= unbound.claim->spec.size && capacity.nodes &&
           capacity.nodes->matches(node.labels);
  });
}

}  // namespace kerf
