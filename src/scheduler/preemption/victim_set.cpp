#include "scheduler/preemption/victim_set.h"

#include <span>
#include <string>
#include <tuple>

#include <absl/container/inlined_vector.h>

#include "base/containers.h"

namespace kerf {

bool VictimSet::GangSlack::can_spare(const Booking& member) {
  const GangTree::Vertex vertex = staying.vertex_of(*member.constraints);
  if (!staying.remove_if_spare(vertex)) return false;
  staying.count(vertex, 1);
  return true;
}

std::vector<BookingRef> VictimSet::with_its_subgroup(BookingRef member, GangSlack& slack) const {
  std::vector<BookingRef> all{member};
  GangTree& tree = slack.staying;
  if (tree.is_flat()) return all;
  const GangTree::Vertex vertex = tree.vertex_of(*slack.gang->members.at(member.pod).constraints);
  tree.count(vertex, -1);
  const std::optional<GangTree::Vertex> broken = tree.incomplete_around(vertex);
  tree.count(vertex, 1);
  if (!broken) return all;
  for (const auto& [id, other] : slack.gang->members) {
    const auto node = other.is_placed() ? ledger_->find_node(other.node) : std::nullopt;
    if (node && id != member.pod && tree.is_within(tree.vertex_of(*other.constraints), *broken)) {
      all.push_back({*node, id});
    }
  }
  return all;
}

VictimSet::GangSlack* VictimSet::slack_of(const Booking& booking) {
  const std::string& name = booking.constraints->scheduling->gang;
  const GangTracker::Gang* gang =
      name.empty() || booking.state != BookingState::kRunning ? nullptr : gangs_->find(name);
  if (gang == nullptr || gang->spec().minimum == 0) return nullptr;
  const auto [entry, is_new] = slacks_.try_emplace(gang->name);
  GangSlack& slack = entry->second;
  if (!is_new) return &slack;
  slack = {gang, gangs_->group_of(*gang).front(), gang->placed_tree};
  if (slack.staying.is_flat() && gang->placed <= gang->spec().minimum) return &slack;
  // The bind of an assumed member may yet fail, so that member makes no other one spare.
  for (const auto& [id, member] : gang->members) {
    if (member.state != GangTracker::State::kAssumed) continue;
    slack.staying.count(slack.staying.vertex_of(*member.constraints), -1);
  }
  return &slack;
}

VictimSet::Group& VictimSet::group_of(const GangSlack& slack) {
  const auto [entry, is_new] =
      groups_.try_emplace(slack.first_of_group->name, Group{{}, DisruptionCost()});
  Group& group = entry->second;
  if (!is_new) return group;
  for (const GangTracker::Gang* gang : gangs_->group_of(*slack.first_of_group)) {
    for (const auto& [id, member] : gang->members) {
      const auto node = member.is_placed() ? ledger_->find_node(member.node) : std::nullopt;
      if (!node) continue;
      group.members.push_back({*node, id});
      const Booking* booking = ledger_->find_booking(*node, id);
      if (booking == nullptr || !group.disruption) continue;
      const auto disruption = disruption_alone(*node, *booking);
      if (disruption) {
        *group.disruption += *disruption;
      } else {
        group.disruption.reset();
      }
    }
  }
  return group;
}

std::optional<DisruptionCost> VictimSet::disruption_alone(NodeId node, const Booking& booking) {
  if (booking.pod == Booking::kUnknownPods || booking.state == BookingState::kPlanned ||
      booking.is_for_a_waiting_pod()) {
    return std::nullopt;
  }
  ledger_->work().add(3);
  auto disruption = disruption_of_(node, booking);
  if (!disruption || !budgets_ || !booking.counts_against_budgets()) return disruption;
  ledger_->work().add(3);
  return budgets_->allows(*booking.constraints) ? disruption : std::nullopt;
}

VictimSet::NodeCandidates VictimSet::candidates_on(NodeId node,
                                                   const std::set<GangSlack*>& only_whole) {
  struct Entry {
    VictimGroup victim_group;
    GangSlack* slack;
    const Group* whole;
  };
  absl::InlinedVector<Entry, 8> entries;
  for (const Booking& booking : ledger_->bookings(node)) {
    const auto disruption = disruption_alone(node, booking);
    if (!disruption) continue;
    GangSlack* slack = slack_of(booking);
    if (slack == nullptr || (slack->can_spare(booking) && !only_whole.contains(slack))) {
      if (!refused_.contains(booking.pod)) {
        entries.push_back({{{&booking}, *disruption}, slack, nullptr});
      }
      continue;
    }
    const Group& group = group_of(*slack);
    if (auto* known = std::ranges::find(entries, &group, &Entry::whole); known != entries.end()) {
      known->victim_group.bookings.push_back(&booking);
    } else if (group.disruption) {
      entries.push_back({{{&booking}, *group.disruption}, nullptr, &group});
    }
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return std::tie(entry.victim_group.disruption, entry.victim_group.bookings.front()->pod);
  });
  NodeCandidates on_node;
  for (Entry& entry : entries) {
    on_node.candidates.push_back(
        {{node, entry.victim_group.bookings.front()->pod}, entry.whole != nullptr});
    on_node.slacks.push_back(entry.slack);
    on_node.victim_groups.push_back(std::move(entry.victim_group));
  }
  return on_node;
}

std::optional<std::pair<std::vector<VictimSet::Candidate>, DisruptionCost>> VictimSet::cheapest_on(
    NodeId node, const Shape& pod) {
  ledger_->work().add(1);
  if (fits(ledger_->state(node), pod)) return {{{}, DisruptionCost()}};
  for (std::set<GangSlack*> only_whole;;) {
    const NodeCandidates on_node = candidates_on(node, only_whole);
    ledger_->work().add(5 * on_node.victim_groups.size());
    const auto choice = on_node.victim_groups.empty()
                            ? std::nullopt
                            : cheapest_victims(*ledger_, node, pod, on_node.victim_groups);
    if (!choice) return std::nullopt;
    const std::size_t before = only_whole.size();
    std::map<GangSlack*, GangTree> without_chosen;
    std::vector<Candidate> chosen;
    for (const std::size_t position : choice->positions) {
      GangSlack* slack = on_node.slacks[position];
      chosen.push_back(on_node.candidates[position]);
      if (slack == nullptr) continue;
      GangTree& tree = without_chosen.try_emplace(slack, slack->staying).first->second;
      const Booking& member = *on_node.victim_groups[position].bookings.front();
      if (!tree.remove_if_spare(tree.vertex_of(*member.constraints))) only_whole.insert(slack);
    }
    if (only_whole.size() == before) return std::pair(std::move(chosen), choice->disruption);
  }
}

std::vector<VictimSet::CostedCandidate> VictimSet::all_on(NodeId node) {
  const NodeCandidates on_node = candidates_on(node, {});
  std::vector<CostedCandidate> all;
  all.reserve(on_node.victim_groups.size());
  for (std::size_t i = 0; i < on_node.victim_groups.size(); ++i) {
    all.emplace_back(on_node.candidates[i], on_node.victim_groups[i].disruption);
  }
  return all;
}

bool VictimSet::take(Candidate candidate) {
  const Booking* named = ledger_->find_booking(candidate.at.node, candidate.at.pod);
  if (named == nullptr) return true;  // The pod was already taken with its gang.
  Taken taken{.slack = slack_of(*named)};
  taken.whole = taken.slack != nullptr && (candidate.whole || !taken.slack->can_spare(*named));
  bool is_allowed = true;
  std::span<const BookingRef> leaving(&candidate.at, 1);
  std::vector<BookingRef> subgroup;
  if (taken.whole) {
    leaving = group_of(*taken.slack).members;
  } else if (taken.slack != nullptr) {
    leaving = subgroup = with_its_subgroup(candidate.at, *taken.slack);
  }
  for (const BookingRef one : leaving) {
    const Booking* booking = ledger_->find_booking(one.node, one.pod);
    if (booking == nullptr) continue;
    const auto disruption = disruption_of_(one.node, *booking);
    is_allowed &= disruption.has_value();
    taken.victims.push_back({one.node, *booking, disruption.value_or(DisruptionCost())});
    taken.disruption += taken.victims.back().disruption;
  }
  count(taken, 1);
  for (const Victim& victim : taken.victims) {
    is_allowed &= !budgets_ || !victim.booking.counts_against_budgets() ||
                  budgets_->broken_for(*victim.booking.constraints) == nullptr;
  }
  if (!is_allowed) {
    count(taken, -1);
    refused_.insert(candidate.at.pod);
    if (taken.whole) group_of(*taken.slack).disruption.reset();
    return false;
  }
  for (const Victim& victim : taken.victims) transaction_.release(victim.booking.pod, victim.node);
  taken_.push_back(std::move(taken));
  return true;
}

void VictimSet::count(const Taken& taken, int sign) {
  for (const Victim& victim : taken.victims) {
    if (taken.slack != nullptr && !taken.whole) {
      GangTree& tree = taken.slack->staying;
      tree.count(tree.vertex_of(*victim.booking.constraints), -sign);
    }
    if (budgets_ && victim.booking.counts_against_budgets()) {
      budgets_->spend(*victim.booking.constraints, sign);
    }
  }
}

void VictimSet::reprieve(Mark mark, const std::function<bool(std::span<const Victim>)>& put_back) {
  std::vector<Taken*> costliest_first;
  std::multiset<const GangTracker::Gang*> taken_whole;
  for (Taken& taken : std::span(taken_).subspan(mark.taken)) {
    if (taken.is_reprieved) continue;
    costliest_first.push_back(&taken);
    if (taken.whole) taken_whole.insert(taken.slack->first_of_group);
  }
  std::ranges::stable_sort(costliest_first, std::greater(),
                           [](const Taken* one) { return std::tie(one->whole, one->disruption); });
  for (Taken* taken : costliest_first) {
    if (taken->slack != nullptr && !taken->whole &&
        taken_whole.contains(taken->slack->first_of_group)) {
      continue;
    }
    const std::size_t before = transaction_.mark();
    taken->is_reprieved = put_back(taken->victims);
    if (!taken->is_reprieved) {
      transaction_.undo_to(before);
      continue;
    }
    count(*taken, -1);
    if (taken->whole) taken_whole.erase(taken->slack->first_of_group);
  }
}

void VictimSet::undo_to(Mark mark) {
  transaction_.undo_to(mark.changes);
  for (; taken_.size() > mark.taken; taken_.pop_back()) {
    if (!taken_.back().is_reprieved) count(taken_.back(), -1);
  }
}

std::vector<Victim> VictimSet::since(Mark mark) const {
  std::vector<Victim> victims;
  for (const Taken& taken : std::span(taken_).subspan(mark.taken)) {
    if (!taken.is_reprieved) {
      append(victims, taken.victims);
    }
  }
  return victims;
}

}  // namespace kerf
