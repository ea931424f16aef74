#include "scheduler/index/cluster_index.h"

namespace kerf {

PodIndex& ClusterIndex::pods() {
  const std::pair now(ledger_->layout_version(), object_store_->version<Namespace>());
  if (std::exchange(pods_made_at_, now) != now || !pods_) pods_.emplace(*ledger_, *object_store_);
  return *pods_;
}

const VolumeIndex& ClusterIndex::volumes() {
  const std::uint64_t now = ledger_->layout_version();
  if (std::exchange(volumes_made_at_, now) != now || !volumes_) {
    volumes_.emplace(*ledger_, *object_store_);
  }
  volumes_->catch_up();
  return *volumes_;
}

void ClusterIndex::drop_stale_levels() {
  const std::tuple now(ledger_->layout_version(), object_store_->version<TopologySpec>(),
                       object_store_->version<HyperNode>());
  if (std::exchange(levels_made_at_, now) == now) return;
  rooms_.clear();
  timeline_.reset();
  topology_.reset();
}

const NodeSet* ClusterIndex::closed_for_maintenance(const PodConstraints& pod) {
  if (object_store_->all<MaintenanceWindow>().empty()) return nullptr;
  const std::pair version(ledger_->layout_version(), object_store_->version<MaintenanceWindow>());
  if (std::exchange(maintenance_made_at_, version) != version || !maintenance_ ||
      (maintenance_->first_end() && maintenance_->first_end() <= now_)) {
    maintenance_.emplace(*ledger_, *object_store_, now_);
  }
  return maintenance_->closed_to(pod, now_);
}

const NodeSet* ClusterIndex::held_from(const PodConstraints& pod) {
  if (object_store_->all<NodeHold>().empty()) return nullptr;
  const std::pair version(ledger_->layout_version(), object_store_->version<NodeHold>());
  if (std::exchange(holds_made_at_, version) != version || !holds_) {
    holds_.emplace(*ledger_, *object_store_);
  }
  return holds_->closed_to(pod);
}

const Topology& ClusterIndex::topology() {
  drop_stale_levels();
  if (!topology_) topology_.emplace(*ledger_, *object_store_, hyper_nodes_);
  return *topology_;
}

const Timeline& ClusterIndex::timeline(const TopologyLevel& level) {
  drop_stale_levels();
  if (!timeline_ || &timeline_->level() != &level) timeline_.emplace(*ledger_, level);
  timeline_->catch_up();
  return *timeline_;
}

std::shared_ptr<const DomainRoom> ClusterIndex::room_for(const Request& request,
                                                         const TopologyLevel& level) {
  drop_stale_levels();
  auto room = rooms_.get({request, &level},
                         [&] { return std::make_shared<DomainRoom>(*ledger_, level, request); });
  room->catch_up();
  return room;
}

}  // namespace kerf
