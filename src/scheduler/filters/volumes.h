#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tl/expected.hpp>

#include "model/refusal.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

bool can_reach(const Node& node, const PersistentVolume& volume);

// Where one pod's claims can be served. It is good until the ledger or the catalog changes.
class VolumeFilter {
 public:
  VolumeFilter(const Ledger& ledger, const ObjectStore& object_store, const PodConstraints& pod);

  // A sentence, if a claim is of no use on any node.
  const std::optional<std::string>& problem() const { return problem_; }

  // A choice for each claim that waits for its first pod. REQUIRES: !problem().
  tl::expected<std::vector<VolumeChoice>, FilterFailure> plan(const Node& node) const;

 private:
  struct Unbound {
    const VolumeClaim* claim;
    const StorageClass* storage_class;
    std::string node;                                 // If one has been chosen for provisioning.
    std::vector<const PersistentVolume*> candidates;  // Smallest first.
    bool is_promised = false;                         // The one candidate is this claim's already.
  };

  // What other pods hold, or have been promised by binds under way.
  struct Others;

  std::optional<std::string> add(const VolumeClaimUse& use, const PodConstraints& pod,
                                 const Others& others);
  void find_candidates(Unbound& unbound, const Others& others) const;
  bool can_provision(const Unbound& unbound, const Node& node) const;

  const ObjectStore* object_store_;
  std::optional<std::string> problem_;
  std::vector<const PersistentVolume*> bound_;
  std::vector<Unbound> unbound_;  // Smallest first.
};

}  // namespace kerf
