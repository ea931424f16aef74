#include "scheduler/books.h"

#include <utility>

namespace kerf {

Books::Books(EngineOptions given)
    : options(std::move(given)),
      ledger(options.node_order),
      quota(ledger, object_store),
      order(quota, options.use_half_life),
      cache(ledger),
      claim_tracker(ledger, object_store, cache),
      placer(ledger, object_store, make_policy(options.policy, options.seed), options.count_nodes),
      epochs(ledger, placer.index(), std::exchange(options.mix, std::nullopt)),
      queue(order),
      gangs(object_store),
      nominator(cache) {
  object_store.set_load_rules(options.load_rules);
}

void Books::mark_terminating(PodId id, bool marked_terminating) {
  cache.set_terminating(id, marked_terminating);
  gangs.set_state(id, cache.is_terminating(id) ? GangTracker::State::kTerminating
                                               : GangTracker::State::kRunning);
}

std::optional<PodId> Books::reservation_of(PodId pod) const {
  const std::string& uid = cache.binding_record_of(pod).reservation;
  const auto found = uid.empty() ? std::nullopt : reservations.find_by_uid(uid);
  return found && cache.contains(*found) ? found : std::nullopt;
}

void Books::end_reservation(PodId id, action::Release::Cause cause) {
  nominator.clear(id);
  queue.erase(id);
  gangs.erase(id);
  cause == action::Release::Cause::kReclaimed ? cache.set_terminating(id, true) : cache.erase(id);
  reservations.retire(id);
  actions.emplace_back(action::Release{id, cause});
}

void Books::unmark(PodId id) {
  if (const Nominator::Handle dropped = nominator.clear(id)) {
    for (const auto& [node, booking] : dropped->plan.assignments) queue.requeue(booking.pod);
  }
}

}  // namespace kerf
