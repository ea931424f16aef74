#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "model/cluster_object.h"
#include "model/pod_constraints.h"
#include "scheduler/dra/devices/device_index.h"
#include "scheduler/store/selector_index.h"

namespace kerf {

// Holds the latest version of every ClusterObject, which is each kind that the engine reads besides
// nodes and pods. It plays the part of kube-scheduler's listers.
class ObjectStore {
 public:
  template <typename T>
  using ByName = std::map<std::string, T>;
  using Names = std::set<std::string>;

  // put() and erase() return whether anything changed. erase() reads only the kind and the name.
  bool put(const ClusterObject& object);
  bool erase(const ClusterObject& object);

  template <typename T>
  const ByName<T>& all() const {
    return std::get<Table<T>>(tables_).by_name;
  }

  // Calls visit(object) for each object of kind T whose name starts with `prefix`, in name order.
  template <typename T, typename Visit>
  void for_each_under(const std::string& prefix, Visit visit) const {
    for (auto entry = all<T>().lower_bound(prefix);
         entry != all<T>().end() && entry->first.starts_with(prefix); ++entry) {
      visit(entry->second);
    }
  }

  // Returns null if there is no such object.
  template <typename T>
  const T* find(const std::string& name) const {
    const auto entry = all<T>().find(name);
    return entry != all<T>().end() ? &entry->second : nullptr;
  }

  // The limits that are applied to NodeLoad objects. If absent, measured load is ignored.
  const std::optional<LoadRules>& load_rules() const { return load_rules_; }
  void set_load_rules(std::optional<LoadRules> rules) { load_rules_ = rules; }

  const DeviceIndex& devices() const { return devices_; }
  std::set<std::string> take_nodes_with_new_devices() { return devices_.take_changed_nodes(); }

  Labels labels_of_namespace(const std::string& name) const;

  // Changes whenever an object of kind T does.
  template <typename T>
  std::uint64_t version() const {
    return std::get<Table<T>>(tables_).version;
  }

  // The disruption budgets that select a pod, sorted by name.
  std::vector<const DisruptionBudget*> budgets_of(const PodConstraints& pod) const;

  // The volumes that name this claim in their claimRef, and the attachments of this node.
  const Names& volumes_claimed_by(const std::string& claim) const;
  const Names& attachments_on(const std::string& node) const;
  // The volumes that are available and name no claim. Their version changes whenever one of them
  // does.
  const Names& unclaimed_volumes() const { return unclaimed_volumes_; }
  std::uint64_t unclaimed_volumes_version() const { return unclaimed_volumes_version_; }
  // The name of the volume behind each of the last steps of that version, the oldest first.
  const std::deque<std::string>& changed_unclaimed_volumes() const { return changed_volumes_; }
  // The capacities of this storage class that the node can reach.
  std::vector<const StorageCapacity*> capacities_on(const Node& node,
                                                    const std::string& storage_class) const;

 private:
  template <typename T>
  struct Table {
    ByName<T> by_name;
    std::uint64_t version = 0;
  };
  template <typename Kinds>
  struct Tables;
  template <typename... Kind>
  struct Tables<std::variant<Kind...>> {
    using Type = std::tuple<Table<Kind>...>;
  };

  // Each of these adds a stored object to the indexes below if `is_added`, and otherwise removes
  // it.
  void index(const DisruptionBudget& budget, bool is_added);
  void index(const PersistentVolume& volume, bool is_added);
  void index(const VolumeAttachment& attachment, bool is_added);
  void index(const StorageCapacity& capacity, bool is_added);
  void index(const auto& /*other_kind*/, bool /*is_added*/) {}

  Tables<ClusterObject>::Type tables_;
  SelectorIndex<const DisruptionBudget*> budgets_;
  // The storage class stands in for a namespace.
  SelectorIndex<const StorageCapacity*> capacities_;
  std::map<std::string, Names> volumes_by_claim_;
  std::map<std::string, Names> attachments_by_node_;
  Names unclaimed_volumes_;
  std::uint64_t unclaimed_volumes_version_ = 0;
  std::deque<std::string> changed_volumes_;
  DeviceIndex devices_;
  std::optional<LoadRules> load_rules_;
};

}  // namespace kerf
