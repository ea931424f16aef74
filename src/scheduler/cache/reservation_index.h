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
#include "scheduler/store/selector_index.h"

namespace kerf {

// Indexes the reservations that have not ended, by who may take them and by when they expire. A
// reservation holds room for pods that do not exist yet; it is scheduled and booked like a pod.
class ReservationIndex {
 public:
  explicit ReservationIndex(const SchedulerCache& cache) : cache_(&cache) {}

  // Adds or updates a reservation. `is_placed` is true only once its binding is confirmed.
  void put(PodId id, Shared<PodConstraints> constraints, bool is_placed);
  // Forgets the reservation entirely.
  void erase(PodId id);
  // Forgets the reservation, but remembers that it has ended, so that late events about it can be
  // ignored.
  void retire(PodId id);
  bool is_retired(PodId id) const { return retired_.contains(id); }

  // The placed reservations that the pod may take, the soonest to expire first.
  std::vector<PodId> open_to(const Pod& pod) const;
  // The reservation that this bound pod has taken, unless that reservation has ended.
  std::optional<PodId> taken_by(PodId pod) const;

  std::optional<std::pair<Millis, PodId>> next_to_expire() const;

 private:
  // A namespace, the kind of a controller or "" for a pod, and a name.
  using OwnerName = std::tuple<std::string, std::string, std::string>;

  static std::optional<OwnerName> name_of(const ReservationOwner& owner,
                                          const std::string& name_space);

  const SchedulerCache* cache_;
  std::map<PodId, Shared<PodConstraints>> all_;
  std::map<std::string, PodId> by_uid_;
  // The placed reservations, by each of their owners: by the pod or controller that it names, or
  // else by its labels.
  std::map<OwnerName, std::set<PodId>> by_owner_name_;
  SelectorIndex<std::pair<PodId, std::size_t>> by_owner_labels_;
  std::set<std::pair<Millis, PodId>> by_expiry_;
  std::set<PodId> retired_;
};

}  // namespace kerf
