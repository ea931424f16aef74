#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "model/cluster_object.h"
#include "scheduler/dra/devices/device_index.h"

namespace kerf {

// Holds the latest version of every ClusterObject, which is each kind that the engine reads besides
// nodes and pods. It plays the part of kube-scheduler's listers.
class ObjectStore {
 public:
  template <typename T>
  using ByName = std::map<std::string, T>;

  // put() and erase() return whether anything changed. erase() reads only the kind and the name.
  bool put(const ClusterObject& object);
  bool erase(const ClusterObject& object);

  template <typename T>
  const ByName<T>& all() const {
    return std::get<ByName<T>>(objects_);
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

 private:
  template <typename Kinds>
  struct Tables;
  template <typename... Kind>
  struct Tables<std::variant<Kind...>> {
    using Type = std::tuple<ByName<Kind>...>;
  };

  Tables<ClusterObject>::Type objects_;
  DeviceIndex devices_;
  std::optional<LoadRules> load_rules_;
};

}  // namespace kerf
