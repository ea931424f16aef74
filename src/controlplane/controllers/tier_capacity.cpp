#include "controlplane/controllers/tier_capacity.h"

#include <algorithm>

namespace kerf {
namespace {

Reclaimed lesser_of(Reclaimed a, Reclaimed b) {
  const auto lesser = [](Load x, Load y) {
    return Load{std::min(x.cpu, y.cpu), std::min(x.memory, y.memory)};
  };
  return {lesser(a.mid, b.mid), lesser(a.batch, b.batch)};
}

Reclaimed greater_of(Reclaimed a, Reclaimed b) {
  return {a.mid.at_least(b.mid), a.batch.at_least(b.batch)};
}

}  // namespace

void TierCapacity::observe(Reclaimed allocatable, std::string resource_version, Millis now) {
  if (resource_version != resource_version_) being_written_.reset();
  resource_version_ = std::move(resource_version);
  if (allocatable != allocatable_) earlier_.emplace_back(now + kKubeletLag, allocatable_);
  allocatable_ = allocatable;
}

const Reclaimed& TierCapacity::update_usable(Reclaimed measured, Millis now) {
  while (!earlier_.empty() && earlier_.front().first <= now) earlier_.pop_front();
  usable_ = lesser_of(measured, lesser_of(allocatable_, being_written_.value_or(allocatable_)));
  for (const auto& [until, amounts] : earlier_) usable_ = lesser_of(usable_, amounts);
  return usable_;
}

std::optional<Reclaimed> TierCapacity::start_write(Reclaimed measured, Reclaimed booked) {
  // Bookings keep the allocatable from falling, but never raise it, as a pod may have bypassed
  // Kerf.
  const Reclaimed floor = lesser_of(greater_of(booked, usable_), allocatable_);
  // A write whose outcome is unknown may yet apply. It is repeated until the Node has changed,
  // since only then can the engine be given more than that write says.
  const Reclaimed amounts = greater_of(being_written_.value_or(measured), floor);
  if (amounts == allocatable_) return std::nullopt;
  if (!being_written_) being_written_ = amounts;
  return amounts;
}

}  // namespace kerf
