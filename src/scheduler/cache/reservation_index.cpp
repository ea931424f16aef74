#include "scheduler/cache/reservation_index.h"

#include <cstdint>
#include <limits>

#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

std::tuple<Millis, std::string, PodId> order_of(PodId id, const Traits& reservation) {
  constexpr Millis kNever{std::numeric_limits<std::int64_t>::max()};
  return {reservation.tenancy->reservation->expires.value_or(kNever), reservation.uid, id};
}

}  // namespace

void Reservations::put(PodId id, Shared<Traits> traits, bool is_placed) {
  erase(id);
  if (const auto expires = traits->tenancy->reservation->expires) by_expiry_.emplace(*expires, id);
  if (is_placed) placed_by_namespace_[traits->name_space].insert(order_of(id, *traits));
  by_uid_[traits->uid] = id;
  all_[id] = std::move(traits);
}

void Reservations::erase(PodId id) {
  retired_.erase(id);
  const auto known = all_.extract(id);
  if (known.empty()) return;
  const Traits& traits = *known.mapped();
  if (const auto expires = traits.tenancy->reservation->expires) by_expiry_.erase({*expires, id});
  by_uid_.erase(traits.uid);
  if (const auto placed = placed_by_namespace_.find(traits.name_space);
      placed != placed_by_namespace_.end()) {
    placed->second.erase(order_of(id, traits));
    if (placed->second.empty()) placed_by_namespace_.erase(placed);
  }
}

void Reservations::retire(PodId id) {
  erase(id);
  retired_.insert(id);
}

std::vector<PodId> Reservations::open_to(const Pod& pod) const {
  std::vector<PodId> open;
  const auto placed = placed_by_namespace_.find(pod.traits->name_space);
  if (placed == placed_by_namespace_.end()) return open;
  for (const auto& [expires, uid, id] : placed->second) {
    if (is_owner(pod, *all_.at(id))) open.push_back(id);
  }
  return open;
}

std::optional<PodId> Reservations::find_by_uid(const std::string& uid) const {
  const auto entry = by_uid_.find(uid);
  return entry != by_uid_.end() ? std::optional(entry->second) : std::nullopt;
}

std::optional<std::pair<Millis, PodId>> Reservations::next_to_expire() const {
  return by_expiry_.empty() ? std::nullopt : std::optional(*by_expiry_.begin());
}

}  // namespace kerf
