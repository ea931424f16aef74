#include "scheduler/cache/reservation_index.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>

#include "base/containers.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

std::tuple<Millis, std::string_view, PodId> order_of(PodId id, const PodConstraints& reservation) {
  constexpr Millis kNever{std::numeric_limits<std::int64_t>::max()};
  return {reservation.scheduling->reservation->expires.value_or(kNever), reservation.uid, id};
}

}  // namespace

std::optional<ReservationIndex::OwnerName> ReservationIndex::name_of(
    const ReservationOwner& owner, const std::string& name_space) {
  if (!owner.pod.empty()) return OwnerName(name_space, "", owner.pod);
  if (owner.controller) {
    return OwnerName(name_space, owner.controller->kind, owner.controller->name);
  }
  return std::nullopt;
}

void ReservationIndex::put(PodId id, Shared<PodConstraints> constraints, bool is_placed) {
  erase(id);
  if (const auto expires = constraints->scheduling->reservation->expires) {
    by_expiry_.emplace(*expires, id);
  }
  const std::vector<ReservationOwner>& owners = constraints->scheduling->reservation->owners;
  for (std::size_t i = 0; is_placed && i < owners.size(); ++i) {
    if (const auto name = name_of(owners[i], constraints->name_space)) {
      by_owner_name_[*name].insert(id);
    } else {
      by_owner_labels_.insert(constraints->name_space, owners[i].labels.value_or(LabelSelector()),
                              {id, i});
    }
  }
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
  const std::vector<ReservationOwner>& owners = constraints.scheduling->reservation->owners;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (const auto name = name_of(owners[i], constraints.name_space)) {
      erase_from_group(by_owner_name_, *name, id);
    }
    by_owner_labels_.erase({id, i});
  }
}

void ReservationIndex::retire(PodId id) {
  erase(id);
  retired_.insert(id);
}

std::vector<PodId> ReservationIndex::open_to(const Pod& pod) const {
  std::vector<PodId> open;
  if (all_.empty()) return open;
  const PodConstraints& own = *pod.constraints;
  const ControllerRef& controller = own.scheduling->controller;
  for (const OwnerName& name : {OwnerName(own.name_space, "", pod.name),
                                OwnerName(own.name_space, controller.kind, controller.name)}) {
    if (const auto* named = find_or_null(by_owner_name_, name)) append(open, *named);
  }
  by_owner_labels_.for_each_candidate(own.name_space, own.labels,
                                      [&open](const auto& owner) { open.push_back(owner.first); });
  std::erase_if(open, [&](PodId id) { return !is_owner(pod, *all_.at(id)); });
  std::ranges::sort(open, {}, [this](PodId id) { return order_of(id, *all_.at(id)); });
  open.erase(std::ranges::unique(open).begin(), open.end());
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
