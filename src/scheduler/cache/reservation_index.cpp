#include "scheduler/cache/reservation_index.h"

#include <cstdint>
#include <limits>

#include "base/containers.h"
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
  erase_from_group(placed_by_namespace_, constraints.name_space, order_of(id, constraints));
}

void ReservationIndex::retire(PodId id) {
  erase(id);
  retired_.insert(id);
}

std::vector<PodId> ReservationIndex::open_to(const Pod& pod) const {
  std::vector<PodId> open;
  const auto* placed = find_or_null(placed_by_namespace_, pod.constraints->name_space);
  if (placed == nullptr) return open;
  for (const auto& [expires, uid, id] : *placed) {
    if (is_owner(pod, *all_.at(id))) open.push_back(id);
  }
  return open;
}

std::optional<PodId> ReservationIndex::taken_by(PodId pod) const {
  const std::string& uid = cache_->binding_record_of(pod).reservation;
  const PodId* id = uid.empty() ? nullptr : find_or_null(by_uid_, uid);
  if (id == nullptr || !cache_->contains(*id)) return std::nullopt;
  return *id;
}

std::optional<std::pair<Millis, PodId>> ReservationIndex::next_to_expire() const {
  return by_expiry_.empty() ? std::nullopt : std::optional(*by_expiry_.begin());
}

}  // namespace kerf
