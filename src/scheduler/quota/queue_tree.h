#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "base/id.h"
#include "model/pod_constraints.h"
#include "model/request.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// A queue's name keeps its id for the life of the QueueTree.
using QueueId = Id<struct QueueTag, std::uint32_t>;

// The sum of Request::total_gpu() over some pods, by their queue and their Request::kind_of_gpu().
using GpuDemands = std::map<std::pair<QueueId, Request>, MilliGpu>;

// Arranges the Queue objects of the ObjectStore as a tree, and says which queue each pod belongs
// to.
//
// An invalid queue is put directly under the root, is guaranteed nothing, and takes no new pod.
class QueueTree {
 public:
  static constexpr QueueId kRoot{0};
  static constexpr QueueId kUnqueued{1};  // The queue of all pods that have no queue.
  static constexpr std::size_t kMaxDepth = 16;

  // One queue and its place in the tree.
  struct Branch {
    std::string name;  // The name by which pods refer to the queue.
    Queue spec;
    std::vector<QueueId> path;  // The queue itself and then its ancestors, without the root.
    std::vector<QueueId> children;
    std::size_t rank = 0;  // The position among its siblings, sorted by name.
    // These follow from the queue and its ancestors. The maximum run time is the least of theirs,
    // and the other settings are those of the nearest that has one.
    std::optional<Millis> min_run_time;
    std::optional<Millis> max_run_time;
    std::optional<Millis> default_run_time;
    std::optional<IdlePolicy> idle;
    bool requires_mig = false;
    bool is_over_budget = false;  // If so, `spec` has no guarantee.
  };

  explicit QueueTree(const ObjectStore& object_store) : object_store_(&object_store) { rebuild(); }

  // Call this after a Queue or a Namespace has changed.
  void rebuild();
  // Names the queues whose budgets are spent, by Queue::name. It takes effect with rebuild().
  void set_spent_budgets(std::set<std::string> names) { spent_budgets_ = std::move(names); }
  bool has_spent_budgets() const { return !spent_budgets_.empty(); }

  bool has_queues() const { return !object_store_->all<Queue>().empty(); }
  const Branch& operator[](QueueId id) const { return branches_[id.index()]; }
  std::size_t id_limit() const { return branches_.size(); }
  // All existing queues: the root first, and each parent before its children.
  const std::vector<QueueId>& top_down() const { return top_down_; }

  struct Membership {
    QueueId queue = kUnqueued;  // The queue that the pod is charged to, even with a `problem`.
    std::string problem;        // A sentence for the user, if the pod may not start in its queue.
  };

  // The pod's queue. The result is valid until the next call.
  const Membership& membership_of(const PodConstraints& pod) const;

 private:
  void add(const std::string& name, const Queue& spec);
  void link(QueueId id);
  void inherit_problems();
  void inherit_settings(Branch& branch) const;
  void arrange();
  std::optional<QueueId> find(const std::string& name) const;
  bool is_open_to(QueueId id, const std::string& name_space) const;
  Membership membership_in(const std::string& queue, const std::string& name_space) const;
  Membership default_queue_of(const std::string& name_space) const;

  const ObjectStore* object_store_;
  std::vector<Branch> branches_;
  std::map<std::string, QueueId> ids_;    // Keyed by Queue::name, including deleted queues.
  std::map<std::string, QueueId> named_;  // Keyed by Branch::name.
  std::map<std::string, QueueId> default_queues_;  // The default queue of each namespace.
  std::vector<QueueId> top_down_;
  std::set<std::string> spent_budgets_;
  mutable absl::node_hash_map<std::tuple<std::string, std::string, bool>, Membership> memberships_;
};

}  // namespace kerf
