#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/change_log.h"
#include "base/interner.h"
#include "model/gpu_kind.h"
#include "model/node.h"
#include "scheduler/ledger/held_devices.h"
#include "scheduler/ledger/node_index.h"
#include "scheduler/ledger/node_state.h"
#include "scheduler/ledger/overbooking.h"
#include "scheduler/ledger/shape.h"
#include "scheduler/ledger/work_counter.h"

namespace kerf {

// Which node comes first when several score the same.
enum class NodeOrder : std::uint8_t { kAsAdded, kByName };

// Is notified of every booking that a transaction adds or removes, also when the change is undone.
class LedgerObserver {
 public:
  LedgerObserver() = default;
  LedgerObserver(const LedgerObserver&) = delete;
  LedgerObserver& operator=(const LedgerObserver&) = delete;
  virtual ~LedgerObserver() = default;

  // `sign` is 1 for an added booking, and -1 for a removed one.
  virtual void count(NodeId node, const Booking& booking, int sign) = 0;
};

// The one account of every node, GPU by GPU, and of which pod holds what. It corresponds to the
// NodeInfos of kube-scheduler's cache.
//
// A Booking is what one pod holds on a node, and "room" is the CPU, memory, pod slots and GPU that
// are not booked. A node's state is always its empty state less its bookings, with no room left
// where it is overbooked. The "layout" is the set of nodes and their properties, without bookings.
//
// Bookings change only through a Transaction. Nodes may not be added or removed while one is open.
class Ledger {
 public:
  explicit Ledger(NodeOrder order) : order_(order) {}

  // The observer is not notified of the bookings that put_node() and remove_node() drop.
  void set_observer(LedgerObserver* observer) { observer_ = observer; }

  // Adds a node, or replaces the one of that name and drops its bookings.
  NodeId put_node(Node node);
  // These two setters change nothing that cached scores depend on, so they keep the layout version.
  void set_resources(NodeId id, std::map<std::string, std::int64_t> resources) {
    accounts_[id.index()].node.resources = std::move(resources);
  }
  void set_gpu_resources(NodeId id, GpuResources resources) {
    accounts_[id.index()].node.gpu_resources = std::move(resources);
  }
  // Removes the node and its bookings. Its id may then be given to another node.
  void remove_node(NodeId id);

  std::optional<NodeId> find_node(const std::string& name) const;
  bool has_node(NodeId id) const { return accounts_[id.index()].added_at != 0; }
  // Compares two nodes in NodeOrder.
  bool is_before(NodeId a, NodeId b) const;
  std::vector<NodeId> nodes_in_order() const;
  // The index of the nodes. It is valid until the layout changes.
  const NodeIndex& nodes() const;
  std::size_t node_id_limit() const { return accounts_.size(); }

  const Node& node(NodeId id) const { return accounts_[id.index()].node; }
  const NodeState& state(NodeId id) const { return accounts_[id.index()].state; }
  const NodeState& empty_state(NodeId id) const { return accounts_[id.index()].empty; }
  // The node's bookings, sorted by pod id.
  std::span<const Booking> bookings(NodeId id) const { return accounts_[id.index()].bookings; }

  // What the node's pods hold beyond its capacity. For most nodes, exists() is false.
  Overbooking overbooking(NodeId id) const;

  // Returns null if the pod has no booking on the node.
  const Booking* find_booking(NodeId id, PodId pod) const;

  // Calls visit(id) for every node. No decision may depend on the order of the calls.
  template <typename Visit>
  void for_each_node(Visit visit) const {
    for (std::size_t i = 0; i < accounts_.size(); ++i) {
      if (accounts_[i].added_at != 0) visit(NodeId(i));
    }
  }
  // Whether any booking has required pod anti-affinity.
  bool has_anti_affinity() const { return with_anti_affinity_ > 0; }
  bool has_placeholders() const { return placeholders_ > 0; }
  // Whether any placeholder has_one_sided_constraints().
  bool has_constrained_placeholders() const { return constrained_placeholders_ > 0; }

  const HeldDevices& held_devices() const { return held_devices_; }
  // Holds (`sign` 1) or releases (-1) an allocated claim that is tied to no node and that no
  // booking carries.
  void hold_unbooked(const ResourceClaimUse& use, int sign);

  Shape shape_of(const Request& request) const;
  std::size_t model_id_limit() const { return models_.id_limit(); }
  std::size_t taint_set_id_limit() const { return taint_sets_.id_limit(); }

  // Changes whenever a node is added, replaced or removed.
  std::uint64_t layout_version() const { return layout_version_; }

  // The nodes whose bookings have changed, by which the engine's indexes follow the ledger. A
  // reader has to start afresh when layout_version() changes.
  const ChangeLog<NodeId>& changes() const { return changes_; }
  // Makes the readers of changes() look at the node again.
  void mark_changed(NodeId id) { changes_.note(id); }

  // The work of all parts of the engine. It is kept here because all of them have the ledger.
  WorkCounter& work() const { return work_; }

 private:
  friend class Transaction;

  struct Account {
    Node node;
    NodeState empty;
    NodeState state;
    std::vector<Booking> bookings;
    // The layout version when the node was added. Zero for an unused id.
    std::uint64_t added_at = 0;

    bool overbooked = false;

    void add_up();
    void close_if_overbooked();
  };

  void add_booking(NodeId id, const Booking& booking);
  Booking remove_booking(NodeId id, PodId pod);
  void clear_bookings(NodeId id);
  void count(NodeId id, const Booking& booking, int change);
  void count_in_totals(const Booking& booking, int change);
  void assign_claimed_gpus(NodeId id);
  void drop_bookings(NodeId id);

  // Builds the node's empty state, and takes a reference to the ids of its GPU models and taints.
  NodeState acquire_names(const Node& node);
  void release_names(const NodeState& empty);

  NodeOrder order_;
  LedgerObserver* observer_ = nullptr;
  std::vector<Account> accounts_;
  std::vector<NodeId> unused_ids_;
  absl::node_hash_map<std::string, NodeId> ids_by_name_;
  Interner<GpuKind, ModelId> models_;
  Interner<std::vector<Taint>, TaintSetId> taint_sets_;
  // These three count bookings.
  std::int64_t with_anti_affinity_ = 0;
  std::int64_t placeholders_ = 0;
  std::int64_t constrained_placeholders_ = 0;
  HeldDevices held_devices_;
  ChangeLog<NodeId> changes_;
  mutable WorkCounter work_;
  mutable std::optional<NodeIndex> node_index_;
  std::uint64_t layout_version_ = 0;
};

}  // namespace kerf
