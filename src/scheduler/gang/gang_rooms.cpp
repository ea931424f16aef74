#include "scheduler/gang/gang_rooms.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "scheduler/gang/gang_placement.h"

namespace kerf {
namespace {

std::vector<PlannedBooking> place_as_many_as_fit(const PlacementContext& context, const Job& job) {
  std::vector<PlannedBooking> bookings;
  Transaction transaction(*context.ledger);
  const auto place = [&](const Job& part) {
    const auto found = find_assignments(context, part, nullptr, {});
    if (!found) return false;
    for (const auto& [member, decision, reservation] : *found) {
      bookings.emplace_back(decision.node, booking_for(member->id, *member->pod, decision));
      transaction.place(decision.node, bookings.back().second);
    }
    return true;
  };
  // Members of one group have to be placed together to end up in one domain.
  if (!job.groups.empty() && !job.has_reservations() && place(job)) return bookings;
  const Pod* hopeless = nullptr;
  for (const JobMember& member : job.required) {
    if (member.pod != hopeless && !place(job.reduced_to(member))) hopeless = member.pod;
  }
  return bookings;
}

}  // namespace

void GangRooms::hold(const Assignments& absent) {
  std::map<std::string, std::vector<PlannedBooking>> by_gang;
  for (const auto& [member, decision, reservation] : absent) {
    // A reservation holds the room already.
    if (reservation) continue;
    by_gang[member->pod->constraints->scheduling->gang].emplace_back(
        decision.node, booking_for(member->id, *member->pod, decision));
  }
  for (auto& [name, bookings] : by_gang) put(*deps_.gangs->find(name), std::move(bookings));
}

void GangRooms::put(const GangTracker::Gang& gang, std::vector<PlannedBooking> bookings) {
  if (bookings.empty()) return;
  for (std::size_t i = 0; i < bookings.size(); ++i) {
    bookings[i].second.pod = PodId(gang.room_id.index() + i);
  }
  const Booking& first = bookings.front().second;
  const bool is_preemptible =
      first.constraints->scheduling->preemptibility == Preemptibility::kPreemptible;
  deps_.nominator->put({Nomination::Kind::kAbsentMembers,
                        deps_.quota->queue_of(first),
                        is_preemptible ? first.priority : std::numeric_limits<std::int32_t>::max(),
                        {std::move(bookings)}});
}

std::optional<Millis> GangRooms::expiry_of(const GangTracker::Gang& gang) const {
  if (!gang.is_staging) return std::nullopt;
  Millis last_bind;
  for (const auto& [id, member] : gang.members) {
    if (member.is_placed()) last_bind = std::max(last_bind, deps_.cache->bound_at(id));
  }
  return last_bind + gang.spec().timeout.value_or(GangTracker::kDefaultCreationTimeout);
}

void GangRooms::set_expiry(const std::string& name, std::optional<Millis> expiry) {
  if (const auto old = expiries_.extract(name)) by_expiry_.erase({old.mapped(), name});
  if (!expiry) return;
  expiries_.emplace(name, *expiry);
  by_expiry_.emplace(*expiry, name);
}

void GangRooms::update() {
  std::set<std::string> names = deps_.nominator->take_displaced_gangs();
  for (const auto& [name, room_id] : deps_.gangs->take_changed_rooms()) {
    // A gang may have been replaced by another of the same name.
    const GangTracker::Gang* gang = deps_.gangs->find(name);
    if (gang == nullptr || gang->room_id != room_id) deps_.nominator->clear(room_id);
    names.insert(name);
  }
  for (auto due = by_expiry_.begin(); due != by_expiry_.end() && due->first <= *deps_.now; ++due) {
    names.insert(due->second);
  }
  for (const std::string& name : names) {
    set_expiry(name, std::nullopt);
    if (const GangTracker::Gang* gang = deps_.gangs->find(name)) update(*gang);
  }
}

void GangRooms::update(const GangTracker::Gang& gang) {
  const std::optional<Millis> expiry = gang.placed > 0 ? expiry_of(gang) : std::nullopt;
  const bool has_expired = expiry && *expiry <= *deps_.now;
  if (has_expired && gang.guesses_staged_pods()) deps_.gangs->ignore_minimum_resources(gang.name);
  if (!gang.awaits_members() || gang.placed == 0 || gang.rules.is_winding_down || has_expired) {
    deps_.nominator->clear(gang.room_id);
    return;
  }
  set_expiry(gang.name, expiry);
  find_room(gang);
}

// Places as many of the absent members as fit, and preempts for none. The gang's next attempt
// places them anew, together with its waiting pods.
void GangRooms::find_room(const GangTracker::Gang& gang) {
  const SchedulingUnit unit = deps_.gang_admission->absent_unit_of(gang);
  const Nominator::Handle held = deps_.nominator->of(gang.room_id);
  const bool has_a_plan = deps_.nominator->is_any_nominated(unit.pods);
  // A member that has just arrived needs the room that was held for it.
  const bool is_enough =
      held && (unit.pods.empty() ? held->plan.assignments.size() == unit.job.required.size()
                                 : held->plan.assignments.size() >= unit.job.required.size());
  if (has_a_plan || is_enough) return;
  deps_.nominator->clear(gang.room_id);

  const std::vector<Nominator::Handle> backfills = deps_.nominator->backfills();
  Plan room{[&] {
    Transaction without_backfill(*deps_.ledger);
    Nominator::unbook_all(backfills, without_backfill);
    deps_.placer->begin_attempt(false);
    return place_as_many_as_fit(deps_, unit.job);
  }()};
  const std::set<NodeId> nodes = room.nodes();
  for (const Nominator::Handle& backfill : backfills) {
    if (backfill->plan.uses_any_of(nodes)) deps_.nominator->clear_and_requeue(backfill->first());
  }
  put(gang, std::move(room.assignments));
}

std::optional<Millis> GangRooms::next_expiry() const {
  return by_expiry_.empty() ? std::nullopt : std::optional(by_expiry_.begin()->first);
}

}  // namespace kerf
