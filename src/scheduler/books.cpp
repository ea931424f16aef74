#include "scheduler/books.h"

#include <utility>

namespace kerf {

Books::Books(EngineOptions given)
    : options(std::move(given)),
      ledger(options.node_order),
      quota(ledger, catalog),
      order(quota, options.use_half_life),
      residents(ledger),
      claimants(ledger, catalog, residents),
      placer(ledger, catalog, make_policy(options.policy, options.seed), options.count_nodes),
      epochs(ledger, placer.index(), std::exchange(options.mix, std::nullopt)),
      line(order),
      gangs(catalog),
      earmarks(residents) {
  catalog.set_load_rules(options.load_rules);
}

void Books::doom(PodId id, bool doomed) {
  residents.set_doomed(id, doomed);
  gangs.set_state(id, residents.is_leaving(id) ? Gangs::State::kLeaving : Gangs::State::kRunning);
}

std::optional<PodId> Books::reservation_of(PodId pod) const {
  const std::string& uid = residents.admission_of(pod).reservation;
  const auto found = uid.empty() ? std::nullopt : reservations.find_by_uid(uid);
  return found && residents.contains(*found) ? found : std::nullopt;
}

void Books::end_reservation(PodId id, action::Release::Cause cause) {
  earmarks.drop(id);
  line.erase(id);
  gangs.erase(id);
  cause == action::Release::Cause::kReclaimed ? residents.set_doomed(id, true)
                                              : residents.erase(id);
  reservations.retire(id);
  actions.emplace_back(action::Release{id, cause});
}

void Books::unmark(PodId id) {
  if (const Earmarks::Handle dropped = earmarks.drop(id)) {
    for (const auto& [node, booking] : dropped->plan.seats) line.wake(booking.pod);
  }
}

}  // namespace kerf
