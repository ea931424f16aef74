#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include "k8s/informers/cluster_view.h"

namespace kerf {

// Keeps pending pods from being scheduled while a kind of object that they need cannot be read. It
// does so by setting Pod::hold in the events that pass from the ClusterView to the engine.
//
// A pod whose Queue or PodGroup is unknown needs no hold, since the engine makes it wait anyway.
// Disruption budgets need none either, since the Eviction API enforces them.
class WatchHolds {
 public:
  // Replaces the set of kinds that cannot be read. The next apply() updates the holds.
  void set_unreadable(std::vector<const WatchedKind*> kinds);

  // Puts holds on the pending pods in `events`, and adds an event for each other pending pod whose
  // hold has changed.
  void apply(std::vector<Event>& events, ClusterView& view);

 private:
  void note_claims(PodId id, bool has_claims);
  std::optional<Hold> hold_for(const Pod& pod) const;

  std::vector<const WatchedKind*> unreadable_;
  // Every pending pod, with the message of the hold that it was given here, if any.
  absl::btree_map<PodId, std::string> pending_;
  absl::flat_hash_set<PodId> pods_with_claims_;
  bool may_have_changed_ = false;
};

}  // namespace kerf
