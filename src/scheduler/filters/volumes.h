#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tl/expected.hpp>

#include "model/refusal.h"
#include "scheduler/index/cluster_index.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Whether the node matches the volume's node affinity.
bool can_reach(const Node& node, const PersistentVolume& volume);

// Checks on which nodes one pod's PersistentVolumeClaims can be served, like kube-scheduler's
// VolumeBinding and VolumeZone. It is valid until the ledger or the ObjectStore changes.
class VolumeFilter {
 public:
  VolumeFilter(ClusterIndex& index, const PodConstraints& pod);

  // A sentence for the user, if one of the claims cannot be used on any node.
  const std::optional<std::string>& problem() const { return problem_; }

  // Chooses a volume on this node for each WaitForFirstConsumer claim, or says why the node fails.
  // REQUIRES: !problem().
  tl::expected<std::vector<VolumeChoice>, FilterFailure> plan(NodeId id) const;

  bool has_claims() const { return volumes_ != nullptr; }
  // Removes most of the nodes on which plan() would fail.
  void narrow(NodeSet& nodes) const;

 private:
  struct Unbound {
    const VolumeClaim* claim;
    const StorageClass* storage_class;
    std::string node;                            // Set if a node has been chosen for provisioning.
    const PersistentVolume* promised = nullptr;  // A volume that is already assigned to this claim.
  };

  std::optional<std::string> add(const VolumeClaimUse& use, const PodConstraints& pod);
  const PersistentVolume* promised_to(const VolumeClaim& claim) const;
  const PersistentVolume* volume_for(const Unbound& unbound, NodeId id,
                                     const std::vector<VolumeChoice>& taken) const;
  bool can_provision(const Unbound& unbound, const Node& node) const;

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  const VolumeIndex* volumes_ = nullptr;
  std::optional<std::string> problem_;
  std::vector<const PersistentVolume*> bound_;
  std::vector<Unbound> unbound_;  // The smallest claim comes first.
};

}  // namespace kerf
