#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "base/lru_cache.h"
#include "scheduler/index/domain_room.h"
#include "scheduler/index/hold_index.h"
#include "scheduler/index/maintenance_index.h"
#include "scheduler/index/pod_index.h"
#include "scheduler/index/timeline.h"
#include "scheduler/index/topology.h"
#include "scheduler/index/volume_index.h"

namespace kerf {

// What the filters read: the ledger, the ObjectStore, and the indexes over them. Each index is
// built when it is first needed, and again after a change that it cannot follow.
class ClusterIndex {
 public:
  ClusterIndex(const Ledger& ledger, const ObjectStore& object_store)
      : ledger_(&ledger), object_store_(&object_store) {}

  const Ledger& ledger() const { return *ledger_; }
  const ObjectStore& object_store() const { return *object_store_; }

  const NodeIndex& nodes() const { return ledger_->nodes(); }
  PodIndex& pods();
  // The result is valid until the ledger or the ObjectStore changes.
  const VolumeIndex& volumes();
  const Topology& topology();
  // The nodes that are closed to a pod which starts at the time last set. Null if there are none.
  const NodeSet* closed_for_maintenance(const PodConstraints& pod);
  void set_time(Millis now) { now_ = now; }
  // The nodes that a NodeHold closes to the pod. Null if there are none.
  const NodeSet* held_from(const PodConstraints& pod);
  // These two results describe the ledger as of the call. `level` is one of nodes() or topology().
  // A timeline is valid until one for another level is asked for.
  const Timeline& timeline(const TopologyLevel& level);
  std::shared_ptr<const DomainRoom> room_for(const Request& request, const TopologyLevel& level);

 private:
  static constexpr std::size_t kMaxRooms = 64;

  // Drops the topology, and all that points into it, if it is out of date.
  void drop_stale_levels();

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  std::optional<PodIndex> pods_;
  std::pair<std::uint64_t, std::uint64_t>
      pods_made_at_;  // The versions of the layout and the Namespaces.
  std::optional<VolumeIndex> volumes_;
  std::uint64_t volumes_made_at_ = 0;  // A version of the layout.
  LruCache<std::pair<Request, const TopologyLevel*>, DomainRoom> rooms_{kMaxRooms};
  Millis now_;
  std::optional<MaintenanceIndex> maintenance_;
  // The versions of the layout and the MaintenanceWindows.
  std::pair<std::uint64_t, std::uint64_t> maintenance_made_at_;
  std::optional<HoldIndex> holds_;
  // The versions of the layout and the NodeHolds.
  std::pair<std::uint64_t, std::uint64_t> holds_made_at_;
  HyperNodeReader hyper_nodes_;
  std::optional<Topology> topology_;
  std::optional<Timeline> timeline_;
  // The versions of the layout, the TopologySpecs and the HyperNodes.
  std::tuple<std::uint64_t, std::uint64_t, std::uint64_t> levels_made_at_;
};

}  // namespace kerf
