#include "scheduler/preemption/victim_set.h"

#include <span>
#include <string>
#include <tuple>

#include <absl/container/inlined_vector.h>

namespace kerf {

Victims::Crew* Victims::crew_of(const Booking& booking) {
  const std::string& name = booking.traits->tenancy->gang;
  const Gangs::Gang* gang =
      name.empty() || booking.tenure != Tenure::kRunning ? nullptr : gangs_->find(name);
  if (gang == nullptr || gang->rules.size == 0) return nullptr;
  const auto [entry, is_new] = crews_.try_emplace(gang->name);
  if (is_new) {
    entry->second = {gang->rules.size_by_role.empty() ? gang->placed - gang->rules.size : 0,
                     gangs_->group_of(*gang).front()};
  }
  return &entry->second;
}

Victims::Group& Victims::group_of(const Crew& crew) {
  const auto [entry, is_new] = groups_.try_emplace(crew.first_of_group->name, Group{{}, Loss()});
  Group& group = entry->second;
  if (!is_new) return group;
  for (const Gangs::Gang* gang : gangs_->group_of(*crew.first_of_group)) {
    for (const auto& [id, fellow] : gang->fellows) {
      const auto node = fellow.is_placed() ? ledger_->find_node(fellow.node) : std::nullopt;
      if (!node) continue;
      group.members.push_back({*node, id});
      const Booking* booking = ledger_->find_booking(*node, id);
      if (booking == nullptr || !group.loss) continue;
      const auto loss = loss_alone(*node, *booking);
      loss ? void(*group.loss += *loss) : group.loss.reset();
    }
  }
  return group;
}

std::optional<Loss> Victims::loss_alone(NodeId node, const Booking& booking) {
  if (booking.pod == Booking::kStrangers || booking.tenure == Tenure::kPlanned ||
      booking.is_for_a_waiting_pod()) {
    return std::nullopt;
  }
  auto loss = loss_of_(node, booking);
  if (!loss || !budgets_ || !booking.counts_against_budgets()) return loss;
  budgets_->spend(*booking.traits);
  if (budgets_->broken_for(*booking.traits) != nullptr) loss.reset();
  budgets_->spend(*booking.traits, -1);
  return loss;
}

Victims::Offer Victims::offer_on(NodeId node, const std::set<Crew*>& only_whole) {
  struct Entry {
    Leaver leaver;
    Crew* crew;
    const Group* whole;
  };
  absl::InlinedVector<Entry, 8> entries;
  for (const Booking& booking : ledger_->bookings(node)) {
    const auto loss = loss_alone(node, booking);
    if (!loss) continue;
    Crew* crew = crew_of(booking);
    if (crew == nullptr || (crew->spare > 0 && !only_whole.contains(crew))) {
      if (!refused_.contains(booking.pod)) entries.push_back({{{&booking}, *loss}, crew, nullptr});
      continue;
    }
    const Group& group = group_of(*crew);
    if (auto* known = std::ranges::find(entries, &group, &Entry::whole); known != entries.end()) {
      known->leaver.bookings.push_back(&booking);
    } else if (group.loss) {
      entries.push_back({{{&booking}, *group.loss}, nullptr, &group});
    }
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return std::tie(entry.leaver.loss, entry.leaver.bookings.front()->pod);
  });
  Offer offer;
  for (Entry& entry : entries) {
    offer.candidates.push_back(
        {{node, entry.leaver.bookings.front()->pod}, entry.whole != nullptr});
    offer.crews.push_back(entry.crew);
    offer.leavers.push_back(std::move(entry.leaver));
  }
  return offer;
}

std::optional<std::pair<std::vector<Victims::Candidate>, Loss>> Victims::cheapest_on(
    NodeId node, const Shape& pod) {
  if (fits(ledger_->state(node), pod)) return {{{}, Loss()}};
  for (std::set<Crew*> only_whole;;) {
    const Offer offer = offer_on(node, only_whole);
    const auto choice =
        offer.leavers.empty() ? std::nullopt : cheapest_leavers(*ledger_, node, pod, offer.leavers);
    if (!choice) return std::nullopt;
    const std::size_t before = only_whole.size();
    std::map<Crew*, int> asked;
    std::vector<Candidate> chosen;
    for (const std::size_t position : choice->positions) {
      Crew* crew = offer.crews[position];
      if (crew != nullptr && ++asked[crew] > crew->spare) only_whole.insert(crew);
      chosen.push_back(offer.candidates[position]);
    }
    if (only_whole.size() == before) return std::pair(std::move(chosen), choice->loss);
  }
}

std::vector<std::pair<Victims::Candidate, Loss>> Victims::all_on(NodeId node) {
  const Offer offer = offer_on(node, {});
  std::vector<std::pair<Candidate, Loss>> all;
  all.reserve(offer.leavers.size());
  for (std::size_t i = 0; i < offer.leavers.size(); ++i) {
    all.emplace_back(offer.candidates[i], offer.leavers[i].loss);
  }
  return all;
}

bool Victims::take(Candidate candidate) {
  const Booking* named = ledger_->find_booking(candidate.at.node, candidate.at.pod);
  if (named == nullptr) return true;  // It went with its gang.
  Taken taken{.crew = crew_of(*named)};
  taken.whole = taken.crew != nullptr && (candidate.whole || taken.crew->spare <= 0);
  bool is_allowed = true;
  for (const Lodging one : taken.whole ? std::span<const Lodging>(group_of(*taken.crew).members)
                                       : std::span<const Lodging>(&candidate.at, 1)) {
    const Booking* booking = ledger_->find_booking(one.node, one.pod);
    if (booking == nullptr) continue;
    const auto loss = loss_of_(one.node, *booking);
    is_allowed &= loss.has_value();
    taken.victims.push_back({one.node, *booking, loss.value_or(Loss())});
    taken.loss += taken.victims.back().loss;
  }
  count(taken, 1);
  for (const Victim& victim : taken.victims) {
    is_allowed &= !budgets_ || !victim.booking.counts_against_budgets() ||
                  budgets_->broken_for(*victim.booking.traits) == nullptr;
  }
  if (!is_allowed) {
    count(taken, -1);
    refused_.insert(candidate.at.pod);
    if (taken.whole) group_of(*taken.crew).loss.reset();
    return false;
  }
  for (const Victim& victim : taken.victims) transaction_.release(victim.booking.pod, victim.node);
  taken_.push_back(std::move(taken));
  return true;
}

void Victims::count(const Taken& taken, int sign) {
  if (taken.crew != nullptr && !taken.whole) taken.crew->spare -= sign;
  for (const Victim& victim : taken.victims) {
    if (budgets_ && victim.booking.counts_against_budgets()) {
      budgets_->spend(*victim.booking.traits, sign);
    }
  }
}

void Victims::reprieve(Mark mark, const std::function<bool(std::span<const Victim>)>& put_back) {
  std::vector<Taken*> dearest_first;
  std::multiset<const Gangs::Gang*> gone_whole;
  for (Taken& taken : std::span(taken_).subspan(mark.taken)) {
    if (taken.is_back) continue;
    dearest_first.push_back(&taken);
    if (taken.whole) gone_whole.insert(taken.crew->first_of_group);
  }
  std::ranges::stable_sort(dearest_first, std::greater(),
                           [](const Taken* one) { return std::tie(one->whole, one->loss); });
  for (Taken* taken : dearest_first) {
    if (taken->crew != nullptr && !taken->whole &&
        gone_whole.contains(taken->crew->first_of_group)) {
      continue;
    }
    const std::size_t before = transaction_.mark();
    taken->is_back = put_back(taken->victims);
    if (!taken->is_back) {
      transaction_.undo_to(before);
      continue;
    }
    count(*taken, -1);
    if (taken->whole) gone_whole.erase(taken->crew->first_of_group);
  }
}

void Victims::undo_to(Mark mark) {
  transaction_.undo_to(mark.changes);
  for (; taken_.size() > mark.taken; taken_.pop_back()) {
    if (!taken_.back().is_back) count(taken_.back(), -1);
  }
}

std::vector<Victims::Victim> Victims::since(Mark mark) const {
  std::vector<Victim> victims;
  for (const Taken& taken : std::span(taken_).subspan(mark.taken)) {
    if (!taken.is_back) victims.insert(victims.end(), taken.victims.begin(), taken.victims.end());
  }
  return victims;
}

}  // namespace kerf
