#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tl/expected.hpp>

#include "model/refusal.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Whether the node matches the volume's node affinity.
bool can_reach(const Node& node, const PersistentVolume& volume);

// Checks on which nodes one pod's PersistentVolumeClaims can be served, like kube-scheduler's
// VolumeBinding and VolumeZone. It is valid until the ledger or the ObjectStore changes.
class VolumeFilter {
 public:
  VolumeFilter(const Ledger& ledger, const ObjectStore& object_store, const PodConstraints& pod);

  // A sentence for the user, if one of the claims cannot be used on any node.
  const std::optional<std::string>& problem() const { return problem_; }

  // Chooses a volume on this node for each WaitForFirstConsumer claim, or says why the node fails.
  // REQUIRES: !problem().
  tl::expected<std::vector<VolumeChoice>, FilterFailure> plan(const Node& node) const;

 private:
  struct Unbound {
    const VolumeClaim* claim;
    const StorageClass* storage_class;
    std::string node;  // Set if a node has been chosen for provisioning.
    std::vector<const PersistentVolume*> candidates;  // The smallest comes first.
    bool is_promised = false;  // The only candidate is already assigned to this claim.
  };

  // The claims and volumes that other pods hold, including assumed pods.
  struct Others;

  std::optional<std::string> add(const VolumeClaimUse& use, const PodConstraints& pod,
                                 const Others& others);
  void find_candidates(Unbound& unbound, const Others& others) const;
  bool can_provision(const Unbound& unbound, const Node& node) const;

  const ObjectStore* object_store_;
  std::optional<std::string> problem_;
  std::vector<const PersistentVolume*> bound_;
  std::vector<Unbound> unbound_;  // The smallest claim comes first.
};

}  // namespace kerf
