#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "base/id.h"
#include "model/pod_constraints.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// A name keeps its id for the life of the tree.
using QueueId = Id<struct QueueTag, std::uint32_t>;

// The catalog's queues as a tree, and which of them each pod belongs to.
//
// A queue that is invalid hangs under the root, is promised nothing and takes no new pod.
class QueueTree {
 public:
  static constexpr QueueId kRoot{0};
  static constexpr QueueId kUnqueued{1};  // Stands for all pods that have no queue.
  static constexpr std::size_t kMaxDepth = 16;

  struct Branch {
    std::string name;  // As pods call it.
    Queue spec;
    std::vector<QueueId> path;  // Itself first, and up to a child of the root.
    std::vector<QueueId> children;
    std::size_t rank = 0;  // Among its siblings, by name.
    std::optional<Millis> min_run_time;
  };

  explicit QueueTree(const ObjectStore& object_store) : object_store_(&object_store) { rebuild(); }

  // To be called after queues or namespaces have changed.
  void rebuild();

  bool has_queues() const { return !object_store_->all<Queue>().empty(); }
  const Branch& operator[](QueueId id) const { return branches_[id.index()]; }
  std::size_t id_limit() const { return branches_.size(); }
  // All that exist, the root first and each before its children.
  const std::vector<QueueId>& top_down() const { return top_down_; }

  struct Membership {
    QueueId queue = kUnqueued;  // What it is charged to, even if it has a problem.
    std::string problem;        // A sentence, if it may not start there.
  };

  // Good until the next call.
  const Membership& membership_of(const PodConstraints& pod) const;

 private:
  void add(const std::string& name, const Queue& spec);
  void link(QueueId id);
  void inherit_problems();
  void arrange();
  std::optional<QueueId> find(const std::string& name) const;
  bool is_open_to(QueueId id, const std::string& name_space) const;
  Membership membership_in(const std::string& queue, const std::string& name_space) const;
  Membership home_of(const std::string& name_space) const;

  const ObjectStore* object_store_;
  std::vector<Branch> branches_;
  std::map<std::string, QueueId> ids_;    // By Queue::name, also of those that are gone.
  std::map<std::string, QueueId> named_;  // By Branch::name.
  std::map<std::string, QueueId> homes_;  // By namespace.
  std::vector<QueueId> top_down_;
  mutable absl::node_hash_map<std::tuple<std::string, std::string, bool>, Membership> memberships_;
};

}  // namespace kerf
