#include "scheduler/gang/gang_tracker.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/framework/deadline.h"
#include "scheduler/gang/gang_rules.h"
#include "scheduler/gang/gang_topology.h"

namespace kerf {
namespace {

using State = GangTracker::State;

// A bind that is in flight, or a pod that is terminating, may only be slow, so it is given this
// many timeouts.
constexpr std::int64_t kTimeoutsIfUnderWay = 4;
// Each gang has this many ids for its absent members, and as many for the room that it holds.
constexpr std::uint64_t kIdsPerGang = std::uint64_t{1} << 24;

bool is_of_start(const GangTracker::Member& member, const std::string& id) {
  return member.binding_record->start && member.binding_record->start->id == id;
}

bool counts_toward_start(const GangTracker::Member& member, const std::string& id) {
  return is_of_start(member, id) && !member.binding_record->start->is_spare;
}

// Returns whether the start has made progress.
bool count_as_bound(GangTracker::Start& start, PodId id, const GangTracker::Member& member) {
  return member.state == State::kRunning && counts_toward_start(member, start.id) &&
         !start.lost.contains(id) && start.bound.insert(id).second;
}

using StartTest = bool (*)(const GangTracker::Member& member, const std::string& id);

int count_of_start(const GangTracker::Gang& gang, State state, StartTest belongs = is_of_start) {
  return static_cast<int>(std::ranges::count_if(gang.members, [&](const auto& entry) {
    return entry.second.state == state && belongs(entry.second, gang.start->id);
  }));
}

// Members beyond the minimum can stand in for one whose bind has failed. That does not hold for a
// subgroup that starts after its gang, whose minimum runs anyway.
bool runs_its_minimum(const GangTracker::Gang& gang) {
  const GangSpec& spec = gang.spec();
  if (spec.policy == MatchPolicy::kOnlyWaiting || spec.minimum == 0 ||
      (gang.has_started && !gang.placed_tree.is_flat()) || !gang.placed_tree.is_complete()) {
    return false;
  }
  GangTree running = gang.placed_tree;
  for (const auto& [id, member] : gang.members) {
    if (member.state == State::kAssumed) running.count(running.vertex_of(*member.constraints), -1);
  }
  return running.is_complete();
}

// Whether the placed members include all staged pods, and request the gang's minimum resources.
bool has_all_stages(const GangTracker::Gang& gang) {
  ResourceTotals totals;
  std::map<std::string_view, int> by_role;
  for (const auto& [id, member] : gang.members) {
    if (!member.is_placed()) continue;
    totals.add(member.totals);
    ++by_role[member.constraints->scheduling->role];
  }
  const auto are_placed = [&](const StagedPods& pods) { return by_role[pods.role] >= pods.count; };
  return totals.covers(gang.rules.minimum_resources) &&
         std::ranges::all_of(gang.rules.staged, are_placed);
}

void count_placed(GangTracker::Gang& gang) {
  gang.placed = 0;
  gang.placed_tree = GangTree(gang.spec());
  for (const auto& [id, member] : gang.members) {
    if (!member.is_placed()) continue;
    ++gang.placed;
    gang.placed_tree.count(gang.placed_tree.vertex_of(*member.constraints), 1);
  }
  const bool has_stages =
      !gang.rules.staged.empty() || gang.rules.minimum_resources != ResourceTotals();
  gang.has_been_whole =
      gang.placed > 0 && (gang.has_been_whole || !has_stages || has_all_stages(gang));
  gang.is_staging = has_stages && !gang.has_been_whole;
}

// Whether the one controller of all members, the lost ones included, has all the pods that it
// wants.
bool was_scaled_down(const GangTracker::Gang& gang) {
  const OwnerRef& workload = gang.members.begin()->second.constraints->scheduling->workload;
  const auto was_its_own = [&workload](const GangTracker::LostMember& lost) {
    return lost.pod.constraints->scheduling->workload == workload;
  };
  return gang.rules.pod_count && gang.placed >= gang.rules.pod_count->now &&
         std::ranges::all_of(gang.recovery->lost, was_its_own);
}

// Whether Kerf has started the gang, which would be complete if it still had its lost members.
bool lacks_only_lost_members(const GangTracker::Gang& gang) {
  GangTree tree = gang.placed_tree;
  for (const GangTracker::LostMember& lost : gang.recovery->lost) {
    tree.count(tree.vertex_of(*lost.pod.constraints), 1);
  }
  const auto was_started = [](const auto& entry) {
    return entry.second.is_placed() && entry.second.binding_record->start;
  };
  return tree.is_complete() && std::ranges::any_of(gang.members, was_started);
}

void count_members_needed(GangTracker::Gang& gang, Millis now) {
  bool was_started = false;
  bool has_waiting_member = false;
  for (const auto& [id, member] : gang.members) {
    was_started |= member.is_placed() && member.binding_record->start &&
                   !(gang.start && is_of_start(member, gang.start->id));
    has_waiting_member |= member.state == State::kWaiting;
  }
  const GangSpec& spec = gang.spec();
  const bool is_complete = gang.placed_tree.is_complete();
  gang.has_started =
      gang.placed > 0 && (gang.has_started || was_started || (!gang.start && is_complete));
  if (gang.start) {
    gang.members_needed = gang.start->size - static_cast<int>(gang.start->bound.size()) -
                          count_of_start(gang, State::kAssumed, counts_toward_start);
  } else if (spec.policy == MatchPolicy::kOnlyWaiting) {
    gang.members_needed = spec.minimum;
  } else {
    const bool is_satisfied = spec.policy == MatchPolicy::kOnceSatisfied && gang.has_started;
    const bool needs_any = gang.awaits_members() || (!is_satisfied && !is_complete);
    gang.members_needed = needs_any ? std::max(spec.minimum - gang.placed, 1) : 0;
  }
  gang.members_needed = std::max(gang.members_needed, 0);
  gang.waiting_since = has_waiting_member && gang.members_needed > 0
                           ? std::optional(gang.waiting_since.value_or(now))
                           : std::nullopt;
}

void note_arrival(GangTracker::Gang& gang, PodId id, const GangTracker::Member& member) {
  gang.last_arrival.reset();
  if (!gang.recovery) return;
  const auto lost = std::ranges::find_if(gang.recovery->lost, [&member](const auto& one) {
    return !one.replacement && ResourceTotals::of(one.pod.request) == member.totals &&
           one.pod.constraints->scheduling->role == member.constraints->scheduling->role;
  });
  if (lost == gang.recovery->lost.end()) return;
  lost->replacement = id;
  gang.recovery->last_change.reset();
}

// Finds the losses that no event has told of, as after a restart. A pod that waits to complete a
// started gang is taken for a replacement. That is certain only if the owner defines the gang, for
// otherwise it may be the successor of a member that has succeeded.
void infer_losses(GangTracker::Gang& gang) {
  gang.was_never_complete &= !gang.placed_tree.is_complete();
  if (!gang.was_never_complete || gang.recovery || gang.start || gang.placed == 0 ||
      !gang.rules.name.ends_with(PodGroup::kOwnerLetter)) {
    return;
  }
  for (const auto& [id, member] : gang.members) {
    if (member.state != State::kWaiting) continue;
    if (!gang.recovery) gang.recovery.emplace();
    gang.recovery->lost.push_back({gang.first_absent_id, {.constraints = member.constraints}, id});
  }
}

// A loss is over once its replacement runs. This cannot wait for sync(), which a standby never
// calls.
void note_running(GangTracker::Gang& gang, PodId id) {
  if (!gang.recovery) return;
  std::erase_if(gang.recovery->lost, [id](const auto& one) { return one.replacement == id; });
  if (gang.recovery->lost.empty()) gang.recovery.reset();
}

// A replacement that is deleted before it runs leaves its loss open for the next pod. A loss that
// was only inferred from that pod goes with it.
void forget_replacement(GangTracker::Gang& gang, PodId id) {
  if (!gang.recovery) return;
  std::vector<GangTracker::LostMember>& lost = gang.recovery->lost;
  const auto replaced = std::ranges::find(lost, id, &GangTracker::LostMember::replacement);
  if (replaced == lost.end()) return;
  replaced->replacement.reset();
  if (replaced->id == gang.first_absent_id) lost.erase(replaced);
  if (lost.empty()) gang.recovery.reset();
}

}  // namespace

void GangTracker::put(PodId id, Member member) {
  const std::string name = member.constraints->scheduling->gang;
  if (const auto known = gang_of_pod_.find(id); known != gang_of_pod_.end()) {
    if (known->second->members.at(id) == member) return;
    if (known->second->name != name) erase(id);
  }
  if (name.empty()) return;
  const auto [entry, is_new] = gangs_.try_emplace(name, Gang{name});
  Gang& gang = entry->second;
  if (is_new) {
    gang.first_absent_id = PodId(kFirstAbsentMember.index() + (2 * kIdsPerGang * gangs_created_++));
    gang.room_id = PodId(gang.first_absent_id.index() + kIdsPerGang);
  }
  if (!gang.members.contains(id)) note_arrival(gang, id, member);
  if (member.state == State::kRunning) note_running(gang, id);
  gang.members[id] = std::move(member);
  gang_of_pod_[id] = &gang;
  changed_.insert(name);
}

void GangTracker::set_state(PodId id, State state) {
  const auto known = gang_of_pod_.find(id);
  if (known == gang_of_pod_.end()) return;
  known->second->members.at(id).state = state;
  if (state == State::kRunning) note_running(*known->second, id);
  changed_.insert(known->second->name);
}

void GangTracker::erase(PodId id) {
  const auto known = gang_of_pod_.extract(id);
  if (known.empty()) return;
  Gang& gang = *known.mapped();
  const Member& member = gang.members.at(id);
  if (gang.start) count_as_bound(*gang.start, id, member);
  if (gang.recovery && member.state != State::kWaiting) {
    gang.recovery->last_change.reset();
    // A member that ends without having been lost has succeeded, so the gang is finishing.
    if (member.is_placed() && !contains(gang.recovery->lost, id, &LostMember::id)) {
      gang.recovery.reset();
    }
  }
  forget_replacement(gang, id);
  if (gang.has_room) changed_rooms_.emplace(gang.name, gang.room_id);
  gang.members.erase(id);
  for (const Gang* other : group_of(gang)) changed_.insert(other->name);
  if (!gang.members.empty()) return;
  const std::string name = gang.name;
  sizes_.count(gang.size, -1);
  changed_.erase(name);
  deadlines_.erase(name);
  gangs_.erase(name);
}

void GangTracker::note_lost(PodId id, Pod pod) {
  const auto known = gang_of_pod_.find(id);
  if (known == gang_of_pod_.end()) return;
  Gang& gang = *known->second;
  if (gang.start) {
    gang.start->bound.erase(id);
    gang.start->lost.insert(id);
  }
  if (!gang.recovery) gang.recovery.emplace();
  if (contains(gang.recovery->lost, id, &LostMember::id)) return;
  gang.recovery->lost.push_back({id, std::move(pod)});
  gang.recovery->last_change.reset();
  changed_.insert(gang.name);
}

void GangTracker::note_changed(const std::string& name) {
  if (gangs_.contains(name)) changed_.insert(name);
}

void GangTracker::note_preempting(const std::string& name) {
  Gang* gang = find_or_null(gangs_, name);
  if (gang != nullptr && gang->recovery && !std::exchange(gang->recovery->is_preempting, true)) {
    changed_.insert(name);
  }
}

void GangTracker::start_one_by_one(const std::string& name) {
  if (Gang* gang = find_or_null(gangs_, name)) gang->starts_one_by_one = true;
  note_changed(name);
}

void GangTracker::ignore_minimum_resources(const std::string& name) {
  if (Gang* gang = find_or_null(gangs_, name)) gang->ignores_minimum_resources = true;
  note_changed(name);
}

const GangTracker::Gang* GangTracker::find(const std::string& name) const {
  return find_or_null(gangs_, name);
}

std::vector<const GangTracker::Gang*> GangTracker::group_of(const Gang& gang) const {
  if (gang.spec().group.empty()) return {&gang};
  std::vector<const Gang*> group;
  for (const std::string& name : gang.spec().group) {
    const Gang* other = find(name);
    if (other != nullptr && other->spec().group == gang.spec().group) group.push_back(other);
  }
  return group;
}

std::vector<GangTracker::Gang*> GangTracker::group_to_change(const Gang& gang) {
  std::vector<Gang*> group;
  for (const Gang* one : group_of(gang)) group.push_back(&gangs_.at(one->name));
  return group;
}

void GangTracker::read_rules(Gang& gang) {
  std::vector<const GangSpec*> of_pods;
  for (const auto& [id, member] : gang.members) {
    const GangSpec* own = &*member.constraints->scheduling->gang_spec;
    if (member.state != State::kTerminating && (of_pods.empty() || *of_pods.back() != *own)) {
      of_pods.push_back(own);
    }
  }
  gang.rules = merge_gang_rules(gang.name, of_pods, *object_store_);
  if (gang.starts_one_by_one) gang.rules = {.spec = {.topology = gang.spec().topology}};
  if (gang.ignores_minimum_resources) gang.rules.minimum_resources = {};
  lift_rules_of_only_role(gang);
  gang.has_member_groups = has_member_groups(gang);
  sizes_.count(gang.size, -1);
  gang.size = size_in_one_domain(gang);
  sizes_.count(gang.size, 1);
  count_placed(gang);
}

std::set<std::string> GangTracker::sync(Millis now) {
  for (const std::string& name : changed_) read_rules(gangs_.at(name));
  std::set<std::string> synced;
  for (const std::string& name : std::exchange(changed_, {})) {
    if (synced.contains(name)) continue;
    const std::vector<Gang*> group = group_to_change(gangs_.at(name));
    reopen_start(group, now);
    std::optional<Millis> deadline = update_start(group, now);
    for (Gang* gang : group) {
      deadlines_.erase(gang->name);
      infer_losses(*gang);
      set_if_earlier(deadline, update_recovery(*gang, now));
      count_members_needed(*gang, now);
      if (!gang->last_arrival) gang->last_arrival = now;
      if (std::exchange(gang->has_room, gang->awaits_members()) || gang->has_room) {
        changed_rooms_.emplace(gang->name, gang->room_id);
      }
      synced.insert(gang->name);
    }
    if (deadline) deadlines_[group.front()->name] = *deadline;
  }
  return synced;
}

std::optional<Millis> GangTracker::update_recovery(Gang& gang, Millis now) {
  if (!gang.recovery) return std::nullopt;
  const PodGroup& rules = gang.rules;
  if (gang.placed_tree.is_complete() || gang.is_staging || rules.is_winding_down ||
      was_scaled_down(gang) || rules.spec.policy == MatchPolicy::kOnlyWaiting ||
      !lacks_only_lost_members(gang)) {
    gang.recovery.reset();
    return std::nullopt;
  }
  Recovery& recovery = *gang.recovery;
  if (!recovery.last_change) recovery.last_change = now;
  const auto is_still_there = [&gang](const LostMember& one) {
    return gang.members.contains(one.id);
  };
  const bool is_under_way =
      recovery.is_preempting || std::ranges::any_of(recovery.lost, is_still_there);
  if (rules.has_gated_pods) return std::nullopt;
  const auto awaits_its_controller = [](const LostMember& one) {
    return !one.replacement && !one.pod.constraints->scheduling->workload.kind.empty();
  };
  if (!rules.spec.timeout && std::ranges::any_of(recovery.lost, awaits_its_controller)) {
    return *recovery.last_change + kDefaultCreationTimeout;
  }
  return *recovery.last_change +
         (rules.spec.timeout.value_or(kDefaultTimeout) * (is_under_way ? kTimeoutsIfUnderWay : 1));
}

// Finds an open start from the GangStart marks in the members' binding records: either a marked pod
// is still assumed, or a bound pod names one that still waits. So the starts of this engine and
// those of an earlier engine are found in the same way.
void GangTracker::reopen_start(const std::vector<Gang*>& group, Millis now) {
  std::set<std::string_view> waiting;
  for (const Gang* gang : group) {
    if (gang->start) return;
    for (const auto& [id, member] : gang->members) {
      if (member.state == State::kWaiting) waiting.insert(member.constraints->uid);
    }
  }
  const auto waits = [&waiting](const std::string& uid) { return waiting.contains(uid); };
  std::string open;
  for (const Gang* gang : group) {
    for (const auto& [id, member] : gang->members) {
      const std::optional<GangStart>& start = member.binding_record->start;
      if (member.is_placed() && start && start->id != gang->closed_start &&
          (member.state == State::kAssumed || std::ranges::any_of(start->next, waits))) {
        open = start->id;
      }
    }
  }
  if (open.empty()) return;
  for (Gang* gang : group) {
    // A gang of the group that had no member bound needs its full minimum.
    count_members_needed(*gang, now);
    gang->start = {open, gang->has_started ? 0 : gang->members_needed, {}, now};
    for (const auto& [id, member] : gang->members) {
      if (!is_of_start(member, open) || member.state == State::kWaiting) continue;
      gang->start->size = member.binding_record->start->size;
      gang->has_started = false;
    }
  }
}

std::optional<Millis> GangTracker::update_start(const std::vector<Gang*>& group, Millis now) {
  bool is_complete = true;
  int placed = 0;
  int assumed = 0;
  Millis progress;
  Millis timeout;
  for (Gang* gang : group) {
    if (!gang->start) continue;
    Start& start = *gang->start;
    for (const auto& [id, member] : gang->members) {
      if (member.state == State::kTerminating) start.bound.erase(id);
      if (count_as_bound(start, id, member)) start.last_progress = now;
    }
    is_complete &= std::ssize(start.bound) >= start.size || runs_its_minimum(*gang);
    placed += count_of_start(*gang, State::kRunning);
    assumed += count_of_start(*gang, State::kAssumed);
    progress = std::max(progress, start.last_progress);
    timeout = std::max(timeout, gang->spec().timeout.value_or(kDefaultTimeout));
  }
  if (!is_complete && placed > 0) {
    return progress + (timeout * (assumed > 0 ? kTimeoutsIfUnderWay : 1));
  }
  if (!is_complete && assumed > 0) return std::nullopt;
  for (Gang* gang : group) {
    if (gang->start && is_complete) {
      gang->closed_start = gang->start->id;
      gang->has_started = true;
    }
    gang->start.reset();
  }
  return std::nullopt;
}

std::optional<Millis> GangTracker::next_deadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return std::ranges::min(std::views::values(deadlines_));
}

GangTracker::Overdue GangTracker::roll_back(const Gang& first) {
  const std::vector<Gang*> group = group_to_change(first);
  const auto cannot_recover = [](const Gang* gang) {
    return gang->recovery && !gang->spec().survives_losses;
  };
  Overdue overdue{.has_lost_a_member = std::ranges::any_of(group, cannot_recover)};
  for (Gang* gang : group) {
    changed_.insert(gang->name);
    for (const auto& [id, member] : gang->members) {
      // Members beyond the minimum may have been bound already, and are of no use alone.
      const bool is_rolled_back =
          gang->start && (!gang->has_started || is_of_start(member, gang->start->id));
      if (member.state == State::kRunning && (overdue.has_lost_a_member || is_rolled_back)) {
        overdue.pods.push_back(id);
      }
    }
    if (gang->start) gang->start->bound.clear();
    gang->was_evicted_for_a_loss |= overdue.has_lost_a_member;
    gang->recovery.reset();
  }
  return overdue;
}

std::vector<GangTracker::Overdue> GangTracker::roll_back_overdue(Millis now) {
  std::vector<Overdue> all;
  for (const auto& [name, deadline] : deadlines_) {
    if (deadline <= now) all.push_back(roll_back(gangs_.at(name)));
  }
  return all;
}

}  // namespace kerf
