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

std::shared_ptr<const DomainRoom> ClusterIndex::room_for(const Request& request,
                                                         const TopologyLevel& level) {
  const std::uint64_t now = ledger_->layout_version();
  if (std::exchange(rooms_made_at_, now) != now) rooms_.clear();
  auto room = rooms_.get({request, &level},
                         [&] { return std::make_shared<DomainRoom>(*ledger_, level, request); });
  room->catch_up();
  return room;
}

}  // namespace kerf
