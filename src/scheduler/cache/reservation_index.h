#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "model/pod.h"
#include "scheduler/cache/scheduler_cache.h"

namespace kerf {

// The reservations that have not ended: who may take which, and when each expires. Their room is
// booked as a pod's is.
class ReservationIndex {
 public:
  explicit ReservationIndex(const SchedulerCache& cache) : cache_(&cache) {}

  // `is_placed` only once its node is stored.
  void put(PodId id, Shared<PodConstraints> constraints, bool is_placed);
  // Forgets it altogether.
  void erase(PodId id);
  // Forgets all but that it has ended.
  void retire(PodId id);
  bool is_retired(PodId id) const { return retired_.contains(id); }

  // Those that the pod may take, soonest to expire first.
  std::vector<PodId> open_to(const Pod& pod) const;
  // The reservation that this bound pod has taken, unless that reservation has ended.
  std::optional<PodId> taken_by(PodId pod) const;

  std::optional<std::pair<Millis, PodId>> next_to_expire() const;

 private:
  const SchedulerCache* cache_;
  std::map<PodId, Shared<PodConstraints>> all_;
  std::map<std::string, PodId> by_uid_;
  std::map<std::string, std::set<std::tuple<Millis, std::string, PodId>>> placed_by_namespace_;
  std::set<std::pair<Millis, PodId>> by_expiry_;
  std::set<PodId> retired_;
};

}  // namespace kerf
