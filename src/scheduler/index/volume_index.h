#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "scheduler/index/booking_follower.h"
#include "scheduler/store/object_store.h"
#include "scheduler/store/selector_hash.h"

namespace kerf {

// Knows which PersistentVolumeClaims and volumes the booked pods hold, assumed pods included, and
// which volumes are still free on each node. Call catch_up() before anything else.
//
// It is valid until the ledger's layout changes; see ClusterIndex.
class VolumeIndex {
 public:
  VolumeIndex(const Ledger& ledger, const ObjectStore& object_store)
      : ledger_(&ledger), object_store_(&object_store), pods_(ledger) {}

  // Follows the ledger and the ObjectStore.
  void catch_up();

  bool is_in_use(const std::string& claim) const { return users_by_claim_.contains(claim); }
  // The node for which a booked pod is having the claim's volume provisioned, or null.
  const std::string* node_chosen_for(const std::string& claim) const;
  // The volume that was chosen for the claim of a booked pod, and the reverse. Both may be null.
  const std::string* volume_chosen_for(const std::string& claim) const;
  const std::string* claim_that_chose(const std::string& volume) const;

  // The smallest free volume of the claim's class that the node can reach, that is large enough,
  // and that `suits`. Returns null if there is none.
  const PersistentVolume* smallest_free(
      Rank node, const VolumeClaim& claim,
      const std::function<bool(const PersistentVolume&)>& suits) const;
  // The nodes that can reach any free volume of the class.
  NodeSet nodes_with_free_volumes(const std::string& storage_class) const;

 private:
  using Choices = absl::flat_hash_map<std::string, std::multiset<std::string>>;

  struct ClassOfVolumes;
  // The unclaimed volumes with the same class and node affinity.
  struct Group {
    ClassOfVolumes* storage_class = nullptr;
    std::vector<Rank> nodes;
    // The volumes that no booked pod has chosen, by size and name.
    std::map<std::pair<Bytes, std::string_view>, const PersistentVolume*> free;
  };
  struct ClassOfVolumes {
    // The key is whether the volumes have a node affinity, and its terms.
    absl::node_hash_map<std::pair<bool, std::vector<NodeSelectorTerm>>, Group> groups;
    absl::flat_hash_map<Rank, std::vector<const Group*>> groups_by_node;
    NodeSet with_free_volumes;
  };

  struct Unclaimed {
    const PersistentVolume* volume = nullptr;
    Bytes size;  // A copy, since the volume may be gone by the time that it is unlisted.
    Group* group = nullptr;
  };

  void count(Rank node, const IndexedPod& pod, int sign);
  void follow_volumes();
  void add_unclaimed(const std::string& name);
  // Does nothing unless the volume is among the unclaimed ones.
  void set_free(const std::string& name, bool is_free);

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  BookingFollower pods_;
  absl::flat_hash_map<std::string, int> users_by_claim_;
  Choices nodes_by_claim_;
  Choices volumes_by_claim_;
  Choices claims_by_volume_;

  std::optional<std::uint64_t> grouped_version_;
  std::map<std::string, ClassOfVolumes> classes_;
  absl::node_hash_map<std::string, Unclaimed> unclaimed_;  // Group::free views these names.
};

}  // namespace kerf
