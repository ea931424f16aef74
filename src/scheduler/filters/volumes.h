#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tl/expected.hpp>

#include "model/refusal.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

bool can_reach(const Node& node, const Volume& volume);

// Where one pod's claims can be served. It is good until the ledger or the catalog changes.
class Volumes {
 public:
  Volumes(const Ledger& ledger, const Catalog& catalog, const Traits& pod);

  // A sentence, if a claim is of no use on any node.
  const std::optional<std::string>& problem() const { return problem_; }

  // A choice for each claim that waits for its first pod. REQUIRES: !problem().
  tl::expected<std::vector<VolumeChoice>, Obstacle> plan(const Node& node) const;

 private:
  struct Unbound {
    const Claim* claim;
    const StorageClass* storage_class;
    std::string node;                       // If one has been chosen for provisioning.
    std::vector<const Volume*> candidates;  // Smallest first.
    bool is_promised = false;               // The one candidate is this claim's already.
  };

  // What other pods hold, or have been promised by binds under way.
  struct Others;

  std::optional<std::string> add(const ClaimUse& use, const Traits& pod, const Others& others);
  void find_candidates(Unbound& unbound, const Others& others) const;
  bool can_provision(const Unbound& unbound, const Node& node) const;

  const Catalog* catalog_;
  std::optional<std::string> problem_;
  std::vector<const Volume*> bound_;
  std::vector<Unbound> unbound_;  // Smallest first.
};

}  // namespace kerf
