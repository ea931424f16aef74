#include "scheduler/queue/deferred_pods.h"

#include "base/containers.h"

namespace kerf {

void DeferredPods::insert(PodId id, Lane lane, std::int32_t priority) {
  if (const auto* known = find_or_null(places_, id); known != nullptr && known->first <= lane) {
    return;
  }
  erase(id);
  const Place place(lane == Lane::kFirstAttempt ? -std::int64_t{priority} : 0, ++serial_);
  lanes_[static_cast<std::size_t>(lane)].emplace(place, id);
  places_.try_emplace(id, lane, place);
}

void DeferredPods::erase(PodId id) {
  if (const auto known = places_.extract(id)) {
    lanes_[static_cast<std::size_t>(known.mapped().first)].erase(known.mapped().second);
  }
}

PodId DeferredPods::next() {
  do {
    last_lane_ = (last_lane_ + 1) % kLanes;
  } while (lanes_[last_lane_].empty());
  return lanes_[last_lane_].begin()->second;
}

}  // namespace kerf
