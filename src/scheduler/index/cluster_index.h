#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "base/lru_cache.h"
#include "scheduler/index/domain_room.h"
#include "scheduler/index/pod_index.h"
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
  // The result describes the ledger as of this call. `level` is one of nodes().
  std::shared_ptr<const DomainRoom> room_for(const Request& request, const TopologyLevel& level);

 private:
  static constexpr std::size_t kMaxRooms = 64;

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  std::optional<PodIndex> pods_;
  std::pair<std::uint64_t, std::uint64_t>
      pods_made_at_;  // The versions of the layout and the Namespaces.
  std::optional<VolumeIndex> volumes_;
  std::uint64_t volumes_made_at_ = 0;  // This and `rooms_made_at_` are versions of the layout.
  LruCache<std::pair<Request, const TopologyLevel*>, DomainRoom> rooms_{kMaxRooms};
  std::uint64_t rooms_made_at_ = 0;
};

}  // namespace kerf
