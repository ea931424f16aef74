#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include "k8s/workloads/membership.h"
#include "model/priority_class.h"

namespace kerf {

// Turns pods and their owners into what the engine understands, in whatever order they come. Each
// pod gets its workload, its gang, its role and what its owners say for it. All pods of a gang get
// one priority and one queue. Each gang that has an owner gets a PodGroup.
//
// The live scheduler, the operator's commands and the readers of manifests all use this class.
class WorkloadTracker {
 public:
  struct Changes {
    std::vector<std::string> pods;  // The pods for which resolved() may have changed.
    std::vector<PodGroup> groups;
    std::vector<std::string> removed_groups;
  };

  explicit WorkloadTracker(const WorkloadKinds& kinds = WorkloadKinds::built_in())
      : kinds_(&kinds) {}

  const WorkloadKinds& kinds() const { return *kinds_; }

  // Returns whether the owner has changed in a way that matters.
  bool put_owner(Owner owner);
  // `name` is "namespace/name". An owner is remembered for as long as it has pods, or a deleted
  // workload's waiting pods would start one by one.
  void erase_owner(const WorkloadKind& kind, const std::string& name);
  void put_group(const PodGroup& group);
  void erase_group(const std::string& name);
  void put_priority_class(PriorityClass priority_class);
  void erase_priority_class(const std::string& name);

  // Returns whether the pod is tracked, which it is if it has an owner or a gang. `key` is any text
  // that identifies it.
  bool put_pod(const std::string& key, const PodObject& pod);
  void erase_pod(const std::string& key);

  // The pod as the engine should see it. REQUIRES: the pod is tracked.
  Pod resolved(const std::string& key) const;
  // Returns null unless the pod is tracked.
  const Membership* membership_of(const std::string& key) const;
  const std::map<std::string, PriorityClass>& priority_classes() const { return priority_classes_; }

  // What has changed since the last call, except through the pod's own put_pod().
  Changes take_changes();

 private:
  struct TrackedPod {
    Pod own;
    OwnerRef controller;
    ExplicitSettings explicit_settings;
    bool is_gated = false;
    Membership membership;
    std::vector<std::string> owner_keys;  // Includes that of a missing owner.
  };

  struct TrackedOwner {
    std::optional<Owner> owner;
    bool is_deleted = false;
    absl::btree_set<std::string> pods;
  };

  // What all pods of a gang have in common.
  struct Common {
    std::int32_t priority = 0;
    bool may_preempt = true;
    std::string queue;
    bool queue_is_optional = false;
    std::optional<Preemptibility> preemptibility;

    bool operator==(const Common&) const = default;
  };

  struct TrackedGang {
    absl::btree_set<std::string> pods;
    // The number of pods with each value. A queue's key is whether it is optional, and its name.
    std::map<std::int32_t, int> priorities;
    std::map<std::pair<bool, std::string>, int> queues;
    std::map<Preemptibility, int> marks;
    std::map<OwnerRef, int> workloads;
    int gated = 0;
    std::optional<Common> common;  // As the pods were last told.
    PodGroup group;                // As it was last published. It has no name if it was not.
  };

  OwnerChain chain_of(const TrackedPod& pod, std::vector<std::string>* keys) const;
  void link(const std::string& key, TrackedPod& pod);
  void count_in_gang(const std::string& key, const TrackedPod& pod, int sign);
  void release_owners(const std::string& key, const std::vector<std::string>& old_keys,
                      const std::vector<std::string>& kept);
  Common common_of(const std::string& name, const TrackedGang& gang) const;
  PodGroup group_of(const std::string& name, const TrackedGang& gang) const;
  void note_priority_classes_changed();

  const WorkloadKinds* kinds_;
  absl::node_hash_map<std::string, TrackedPod> pods_;
  absl::node_hash_map<std::string, TrackedOwner> owners_;
  std::map<std::string, TrackedGang> gangs_;
  std::map<std::string, PodGroup> groups_;
  std::map<std::string, PriorityClass> priority_classes_;
  std::set<std::string> changed_pods_;
  std::set<std::string> changed_gangs_;
};

}  // namespace kerf
