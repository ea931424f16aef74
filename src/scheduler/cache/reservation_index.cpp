#include "scheduler/cache/reservation_index.h"

#include <cstdint>
#include <limits>

#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

std::tuple<Millis, std::string, PodId> order_of(PodId id, const PodConstraints& reservation) {
  constexpr Millis kNever{std::numeric_limits<std::int64_t>::max()};
  return {reservation.scheduling->reservation->expires.value_or(kNever), reservation.uid, id};
}

}  // namespace

void ReservationIndex::put(PodId id, Shared<PodConstraints> constraints, bool is_placed) {
  erase(id);
  if (const auto expires = constraints->scheduling->reservation->expires) {
    by_expiry_.emplace(*expires, id);
  }
  if (is_placed) placed_by_namespace_[constraints->name_space].insert(order_of(id, *constraints));
  by_uid_[constraints->uid] = id;
  all_[id] = std::move(constraints);
}

void ReservationIndex::erase(PodId id) {
  retired_.erase(id);
  const auto known = all_.extract(id);
  if (known.empty()) return;
  const PodConstraints& constraints = *known.mapped();
  if (const auto expires = constraints.scheduling->reservation->expires) {
    by_expiry_.erase({*expires, id});
  }
  by_uid_.erase(constraints.uid);
  if (const auto placed = placed_by_namespace_.find(constraints.name_space);
      placed != placed_by_namespace_.end()) {
    placed->second.erase(order_of(id, constraints));
    if (placed->second.empty()) placed_by_namespace_.erase(placed);
  }
}

void ReservationIndex::retire(PodId id) {
  erase(id);
  retired_.insert(id);
}

std::vector<PodId> ReservationIndex::open_to(const Pod& pod) const {
  std::vector<PodId> open;
  const auto placed = placed_by_namespace_.find(pod.constraints->name_space);
  if (placed == placed_by_namespace_.end()) return open;
  for (const auto& [expires, uid, id] : placed->second) {
    if (is_owner(pod, *all_.at(id))) open.push_back(id);
  }
  return open;
}

std::optional<PodId> ReservationIndex::taken_by(PodId pod) const {
  const std::string& uid = cache_->binding_record_of(pod).reservation;
  const auto entry = uid.empty() ? by_uid_.end() : by_uid_.find(uid);
  if (entry == by_uid_.end() || !cache_->contains(entry->second)) return std::nullopt;
  return entry->second;
}

std::optional<std::pair<Millis, PodId>> ReservationIndex::next_to_expire() const {
  return by_expiry_.empty() ? std::nullopt : std::optional(*by_expiry_.begin());
}

}  // namespace kerf
