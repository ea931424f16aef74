#include "scheduler/gang/gang_tracker.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {
namespace {

using State = GangTracker::State;

// A bind that is in flight may only be slow, so it is given this many timeouts.
constexpr std::int64_t kTimeoutsForABind = 4;

bool is_of_start(const GangTracker::Member& member, const std::string& id) {
  return member.binding_record->start && member.binding_record->start->id == id;
}

int count_of_start(const GangTracker::Gang& gang, State state) {
  return static_cast<int>(std::ranges::count_if(gang.members, [&](const auto& entry) {
    return entry.second.state == state && is_of_start(entry.second, gang.start->id);
  }));
}

// Members beyond the minimum can stand in for one whose bind has failed, unless roles matter.
bool runs_its_minimum(const GangTracker::Gang& gang) {
  const GangSpec& spec = gang.spec;
  const auto runs = [](const auto& entry) { return entry.second.state == State::kRunning; };
  return spec.policy != MatchPolicy::kOnlyWaiting && spec.minimum_by_role.empty() &&
         spec.minimum > 0 && std::ranges::count_if(gang.members, runs) >= spec.minimum;
}

void count_members_needed(GangTracker::Gang& gang, Millis now) {
  gang.placed = 0;
  bool was_started = false;
  bool has_waiting_member = false;
  for (const auto& [id, member] : gang.members) {
    gang.placed += member.is_placed() ? 1 : 0;
    was_started |= member.is_placed() && member.binding_record->start &&
                   !(gang.start && is_of_start(member, gang.start->id));
    has_waiting_member |= member.state == State::kWaiting;
  }
  const GangSpec& spec = gang.spec;
  gang.has_started = gang.placed > 0 && (gang.has_started || was_started ||
                                         (!gang.start && gang.placed >= spec.minimum));
  if (gang.start) {
    gang.members_needed = gang.start->size - static_cast<int>(gang.start->bound.size()) -
                          count_of_start(gang, State::kAssumed);
  } else if (spec.policy == MatchPolicy::kOnlyWaiting) {
    gang.members_needed = spec.minimum;
  } else {
    const bool is_satisfied = spec.policy == MatchPolicy::kOnceSatisfied && gang.has_started;
    gang.members_needed = is_satisfied ? 0 : spec.minimum - gang.placed;
  }
  gang.members_needed = std::max(gang.members_needed, 0);
  gang.waiting_since = has_waiting_member && gang.members_needed > 0
                           ? std::optional(gang.waiting_since.value_or(now))
                           : std::nullopt;
}

}  // namespace

void GangTracker::put(PodId id, Member member) {
  const std::string name = member.constraints->scheduling->gang;
  if (const auto known = gang_of_pod_.find(id); known != gang_of_pod_.end()) {
    if (known->second->members.at(id) == member) return;
    if (known->second->name != name) erase(id);
  }
  if (name.empty()) return;
  Gang& gang = gangs_.try_emplace(name, Gang{name}).first->second;
  gang.members[id] = std::move(member);
  gang_of_pod_[id] = &gang;
  changed_.insert(name);
}

void GangTracker::set_state(PodId id, State state) {
  const auto known = gang_of_pod_.find(id);
  if (known == gang_of_pod_.end()) return;
  known->second->members.at(id).state = state;
  changed_.insert(known->second->name);
}

void GangTracker::erase(PodId id) {
  const auto known = gang_of_pod_.extract(id);
  if (known.empty()) return;
  Gang& gang = *known.mapped();
  const Member& member = gang.members.at(id);
  if (gang.start && member.state == State::kRunning && is_of_start(member, gang.start->id)) {
    gang.start->bound.insert(id);
  }
  gang.members.erase(id);
  for (const Gang* other : group_of(gang)) changed_.insert(other->name);
  if (!gang.members.empty()) return;
  const std::string name = gang.name;
  changed_.erase(name);
  deadlines_.erase(name);
  gangs_.erase(name);
}

void GangTracker::note_changed(const PodGroup& group) {
  const std::string name = group.name.substr(0, group.name.rfind('@'));
  if (gangs_.contains(name)) changed_.insert(name);
}

const GangTracker::Gang* GangTracker::find(const std::string& name) const {
  return find_or_null(gangs_, name);
}

std::vector<const GangTracker::Gang*> GangTracker::group_of(const Gang& gang) const {
  if (gang.spec.group.empty()) return {&gang};
  std::vector<const Gang*> group;
  for (const std::string& name : gang.spec.group) {
    const Gang* other = find(name);
    if (other != nullptr && other->spec.group == gang.spec.group) group.push_back(other);
  }
  return group;
}

std::vector<GangTracker::Gang*> GangTracker::group_to_change(const Gang& gang) {
  std::vector<Gang*> group;
  for (const Gang* one : group_of(gang)) group.push_back(&gangs_.at(one->name));
  return group;
}

void GangTracker::read_spec(Gang& gang) const {
  // Where members disagree, the spec with the largest minimum is the safest.
  const GangSpec* spec = nullptr;
  for (const auto& [id, member] : gang.members) {
    const GangSpec& own = *member.constraints->scheduling->gang_spec;
    if (member.state != State::kTerminating && (spec == nullptr || own.minimum > spec->minimum)) {
      spec = &own;
    }
  }
  gang.spec = spec != nullptr ? *spec : GangSpec();
  gang.problem.clear();
  if (gang.spec.minimum == 0) {
    gang.problem = "None of its pods gives its size, and it has no PodGroup.";
    const GangSpec of_pods = gang.spec;
    object_store_->for_each_under<PodGroup>(gang.name + '@', [&](const PodGroup& group) {
      gang.spec = group.spec;
      gang.problem = group.problem;
    });
    gang.spec.topology.merge(of_pods.topology);
  }
  // A gang is in its own group exactly once, whatever its objects say.
  std::vector<std::string>& group = gang.spec.group;
  if (group.empty()) return;
  group.push_back(gang.name);
  std::ranges::sort(group);
  group.erase(std::ranges::unique(group).begin(), group.end());
}

std::set<std::string> GangTracker::sync(Millis now) {
  for (const std::string& name : changed_) read_spec(gangs_.at(name));
  std::set<std::string> synced;
  for (const std::string& name : std::exchange(changed_, {})) {
    if (synced.contains(name)) continue;
    const std::vector<Gang*> group = group_to_change(gangs_.at(name));
    reopen_start(group, now);
    update_start(group, now);
    for (Gang* gang : group) {
      count_members_needed(*gang, now);
      synced.insert(gang->name);
    }
  }
  return synced;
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

void GangTracker::update_start(const std::vector<Gang*>& group, Millis now) {
  bool is_complete = true;
  int placed = 0;
  int assumed = 0;
  Millis progress;
  Millis timeout;
  for (Gang* gang : group) {
    deadlines_.erase(gang->name);
    if (!gang->start) continue;
    Start& start = *gang->start;
    for (const auto& [id, member] : gang->members) {
      if (member.state == State::kRunning && is_of_start(member, start.id) &&
          start.bound.insert(id).second) {
        start.last_progress = now;
      }
    }
    is_complete &= std::ssize(start.bound) >= start.size || runs_its_minimum(*gang);
    placed += count_of_start(*gang, State::kRunning);
    assumed += count_of_start(*gang, State::kAssumed);
    progress = std::max(progress, start.last_progress);
    timeout = std::max(timeout, gang->spec.timeout.value_or(kDefaultTimeout));
  }
  if (!is_complete && placed > 0) {
    deadlines_[group.front()->name] = progress + (timeout * (assumed > 0 ? kTimeoutsForABind : 1));
  }
  if (!is_complete && placed + assumed > 0) return;
  for (Gang* gang : group) {
    if (gang->start && is_complete) {
      gang->closed_start = gang->start->id;
      gang->has_started = true;
    }
    gang->start.reset();
  }
}

std::optional<Millis> GangTracker::next_deadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return std::ranges::min(std::views::values(deadlines_));
}

std::vector<PodId> GangTracker::roll_back_overdue(Millis now) {
  std::vector<PodId> pods;
  for (const auto& [name, deadline] : deadlines_) {
    if (deadline > now) continue;
    for (Gang* gang : group_to_change(gangs_.at(name))) {
      if (!gang->start) continue;
      gang->start->bound.clear();
      changed_.insert(gang->name);
      for (const auto& [id, member] : gang->members) {
        // Members beyond the minimum may have been bound already, and are of no use alone.
        if (member.state == State::kRunning &&
            (!gang->has_started || is_of_start(member, gang->start->id))) {
          pods.push_back(id);
        }
      }
    }
  }
  return pods;
}

}  // namespace kerf
