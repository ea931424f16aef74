#include "k8s/informers/informers.h"

#include <algorithm>

namespace kerf {
namespace {

bool is_known_well_enough(const WatchedKind& kind, const Reflector& reflector, const Api& clock) {
  using enum WatchedKind::Required;
  if (reflector.is_current()) return true;
  if (kind.required == kAlways) return false;
  if (kind.required == kOneTry || reflector.has_listed()) return reflector.is_settled();
  const std::optional<Millis> since = reflector.failing_since();
  return reflector.is_forbidden() ||
         (since && clock.now() >= *since + Informers::kFirstListTimeout);
}

}  // namespace

Informer& Informers::informer_for(const WatchedKind& kind) {
  return informers_.try_emplace(&kind, *api_, kind, options_).first->second;
}

void Informers::feed_owners(ClusterView& view) {
  owner_kinds_ = watched_owner_kinds(view.workload_kinds());
  for (const WatchedKind& kind : owner_kinds_) feed(kind, view);
}

void Informers::poll_owners(const WorkloadKind& workload_kind) {
  for (const WatchedKind& kind : owner_kinds_) {
    if (kind.workload_kind->kind == workload_kind.kind) {
      informers_.at(&kind).reflector().poll_soon();
    }
  }
}

void Informers::pump() {
  for (auto& [kind, informer] : informers_) informer.reflector().pump();
}

void Informers::list_again(const WatchedKind& kind) {
  if (const auto entry = informers_.find(&kind); entry != informers_.end()) {
    entry->second.reflector().list_again();
  }
}

bool Informers::allow_decisions() const {
  return std::ranges::all_of(informers_, [this](const auto& entry) {
    return is_known_well_enough(*entry.first, entry.second.reflector(), *api_);
  });
}

bool Informers::is_current(KindId id) const {
  const auto entry = informers_.find(&watched_kind(id));
  return entry != informers_.end() && entry->second.reflector().is_current();
}

Millis Informers::listed_at(KindId id) const {
  return informers_.at(&watched_kind(id)).reflector().listed_at();
}

std::vector<const WatchedKind*> Informers::failing_kinds() const {
  std::vector<const WatchedKind*> kinds;
  for (const auto& [kind, informer] : informers_) {
    if (informer.reflector().failing_since()) kinds.push_back(kind);
  }
  return kinds;
}

std::vector<Reflector*> Informers::reflectors() {
  std::vector<Reflector*> all;
  all.reserve(informers_.size());
  for (auto& [kind, informer] : informers_) all.push_back(&informer.reflector());
  return all;
}

}  // namespace kerf
