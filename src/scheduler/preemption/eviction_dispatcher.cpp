#include "scheduler/preemption/eviction_dispatcher.h"

#include <algorithm>
#include <utility>

namespace kerf {
namespace {

// How soon a pod is tried again whose notice is due, but which could not be evicted.
constexpr Millis kBetweenEvictionAttempts{10'000};

}  // namespace

// Any job may plan with the room of a warned pod, but only its preemptor has shown the right to
// evict it. So the notice ends with that job's need, and the others have to plan again.
bool EvictionDispatcher::withdraw_unneeded(std::vector<EvictionNotices::Notice>& notices) const {
  const auto gang_of = [this](PodId id) -> const std::string& {
    return deps_.cache->constraints_of(id)->scheduling->gang;
  };
  std::set<PodId> needed;
  std::set<std::string_view> needed_gangs;
  for (const EvictionNotices::Notice& notice : notices) {
    const PodId id = notice.eviction.pod;
    const Nominator::Handle own = deps_.nominator->of(notice.preemptor);
    const auto is_own = [&](PodId nominee) { return deps_.nominator->of(nominee) == own; };
    if (!own || std::ranges::none_of(deps_.nominator->waiting_for(id), is_own)) continue;
    needed.insert(id);
    if (!gang_of(id).empty()) needed_gangs.insert(gang_of(id));
  }
  std::set<PodId> others;
  std::erase_if(notices, [&](const EvictionNotices::Notice& notice) {
    const PodId id = notice.eviction.pod;
    if (needed.contains(id) || needed_gangs.contains(gang_of(id)) || is_of_a_broken_gang(id)) {
      return false;
    }
    for (const PodId nominee : deps_.nominator->waiting_for(id)) others.insert(nominee);
    deps_.notices->erase(id, notice.eviction.cause);
    deps_.eligibility->forget(id);
    deps_.terminator->mark_terminating(id, false);
    return true;
  });
  for (const PodId nominee : others) deps_.nominator->clear_and_requeue(nominee);
  return !others.empty();
}

void EvictionDispatcher::withdraw_notices_of_displaced() {
  if (!std::exchange(has_displaced_, false)) return;
  std::vector<EvictionNotices::Notice> notices = deps_.notices->preemptions();
  deps_.ledger->work().add(notices.size());
  withdraw_unneeded(notices);
}

bool EvictionDispatcher::review_notices() const {
  using Group = std::pair<Millis, PodId>;  // The notices that were given together.
  std::vector<EvictionNotices::Notice> notices = deps_.notices->preemptions();
  deps_.ledger->work().add(notices.size());
  const bool has_requeued = withdraw_unneeded(notices);
  std::set<Group> unready;
  std::set<Nominator::Handle> waiting;  // For a pod that another job has warned.
  for (const EvictionNotices::Notice& notice : notices) {
    const SchedulingPolicy& pod = *deps_.cache->constraints_of(notice.eviction.pod)->scheduling;
    if (pod.notice > Millis() && pod.checkpointed_at <= notice.given_at) {
      unready.emplace(notice.given_at, notice.preemptor);
      for (const PodId nominee : deps_.nominator->waiting_for(notice.eviction.pod)) {
        const Nominator::Handle nomination = deps_.nominator->of(nominee);
        if (nomination != deps_.nominator->of(notice.preemptor)) waiting.insert(nomination);
      }
    }
  }
  for (EvictionNotices::Notice& notice : notices) {
    if (unready.contains({notice.given_at, notice.preemptor}) ||
        waiting.contains(deps_.nominator->of(notice.preemptor))) {
      continue;
    }
    notice.due = *deps_.now;
    deps_.notices->put(std::move(notice));
  }
  return has_requeued;
}

std::set<PodId> EvictionDispatcher::preemptors_due() const {
  std::set<PodId> due;
  if (!deps_.notices->next_due() || *deps_.notices->next_due() > *deps_.now) return due;
  for (const EvictionNotices::Notice& notice : deps_.notices->preemptions()) {
    if (notice.due && *notice.due <= *deps_.now) due.insert(notice.preemptor);
  }
  return due;
}

bool EvictionDispatcher::breaks_a_budget(const Nomination& nomination) const {
  const DisruptionBudgets budgets = deps_.eligibility->budgets_left();
  return std::ranges::any_of(nomination.plan.victims, [&](const Victim& victim) {
    const PodId id = victim.booking.pod;
    return deps_.notices->preemption_of(id) != nullptr && !deps_.cache->is_pending(id) &&
           budgets.broken_for(*deps_.cache->constraints_of(id)) != nullptr;
  });
}

void EvictionDispatcher::evict_after_notice() const {
  while (auto notice = deps_.notices->take_due(kBetweenEvictionAttempts)) {
    const PodId id = notice->eviction.pod;
    if (is_a_preemption(notice->eviction.cause)) {
      deps_.notices->erase(id, notice->eviction.cause);
    } else if (deps_.cache->is_terminating(id) ||
               (!deps_.cache->is_pending(id) &&
                !deps_.eligibility->budgets_left().allows(*deps_.cache->constraints_of(id)))) {
      deps_.notices->postpone(id, notice->eviction.cause);
      continue;
    }
    evict(std::move(notice->eviction));
  }
}

void EvictionDispatcher::withdraw_evictions(const Nomination& cleared) const {
  std::set<PodId> victims;
  for (const Victim& victim : cleared.plan.victims) {
    if (!deps_.cache->contains(victim.booking.pod)) continue;
    if (!deps_.nominator->waiting_for(victim.booking.pod).empty()) return;
    // A gang that was evicted for an earlier job may have members that this plan does not list.
    const bool is_whole = victim.booking.state == BookingState::kRunning ||
                          victim.booking.constraints->scheduling->gang.empty();
    if (is_whole) victims.insert(victim.booking.pod);
  }
  if (victims.empty()) return;
  std::erase_if(*deps_.actions, [&](const Action& action) {
    const auto* eviction = std::get_if<action::Evict>(&action);
    if (eviction == nullptr || !victims.contains(eviction->pod)) return false;
    deps_.eligibility->forget(eviction->pod);
    deps_.terminator->mark_terminating(eviction->pod, false);
    return true;
  });
}

bool EvictionDispatcher::needs_eviction_of(PodId victim) const {
  return !deps_.cache->contains(victim) || !deps_.nominator->waiting_for(victim).empty() ||
         is_of_a_broken_gang(victim);
}

// The rest of a gang is of no use once too many of its members have been evicted.
bool EvictionDispatcher::is_of_a_broken_gang(PodId victim) const {
  const GangTracker::Gang* gang =
      deps_.gangs->find(deps_.cache->constraints_of(victim)->scheduling->gang);
  if (gang == nullptr) return false;
  GangTree not_deleted(gang->spec());
  for (const auto& [id, member] : gang->members) {
    if (member.state != GangTracker::State::kWaiting && !member.constraints->terminating) {
      not_deleted.count(not_deleted.vertex_of(*member.constraints), 1);
    }
  }
  return !not_deleted.is_complete();
}

void EvictionDispatcher::evict(action::Evict eviction) const {
  deps_.terminator->mark_terminating(eviction.pod, true);
  deps_.eligibility->note_evicted(eviction.pod);
  deps_.actions->emplace_back(std::move(eviction));
}

void EvictionDispatcher::note_failed(PodId id) const {
  if (!deps_.eligibility->note_eviction_failed(id)) return;
  deps_.notices->note_eviction_failed(id);
  deps_.terminator->mark_terminating(id, false);

  for (const PodId nominee : deps_.nominator->waiting_for(id)) {
    deps_.nominator->clear_and_requeue(nominee);
  }
}

void EvictionDispatcher::retry_postponed() const {
  deps_.notices->resume_postponed(*deps_.now + kBetweenEvictionAttempts);
}

}  // namespace kerf
