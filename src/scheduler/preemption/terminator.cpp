#include "scheduler/preemption/terminator.h"

namespace kerf {

void Terminator::mark_terminating(PodId id, bool terminating) const {
  deps_.cache->set_terminating(id, terminating);
  deps_.gangs->set_state(id, deps_.cache->is_terminating(id) ? GangTracker::State::kTerminating
                                                             : GangTracker::State::kRunning);
}

void Terminator::end_reservation(PodId id, action::Release::Cause cause) const {
  deps_.nominator->clear(id);
  deps_.queue->erase(id);
  deps_.gangs->erase(id);
  if (cause == action::Release::Cause::kExpired) {
    deps_.cache->erase(id);
  } else {
    deps_.cache->set_terminating(id, true);
  }
  deps_.reservations->retire(id);
  deps_.actions->emplace_back(action::Release{id, cause});
}

}  // namespace kerf
