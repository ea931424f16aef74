#include "scheduler/gang/gang_tracker.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace kerf {
namespace {

using State = Gangs::State;

// A bind that is under way may only be slow, so it gets this many timeouts.
constexpr std::int64_t kTimeoutsForABind = 4;

bool is_of_start(const Gangs::Fellow& fellow, const std::string& id) {
  return fellow.admission->start && fellow.admission->start->id == id;
}

int count_of_start(const Gangs::Gang& gang, State state) {
  return static_cast<int>(std::ranges::count_if(gang.fellows, [&](const auto& entry) {
    return entry.second.state == state && is_of_start(entry.second, gang.start->id);
  }));
}

void count_owed(Gangs::Gang& gang, Millis now) {
  gang.placed = 0;
  bool was_started = false;
  bool anybody_waits = false;
  for (const auto& [id, fellow] : gang.fellows) {
    gang.placed += fellow.is_placed() ? 1 : 0;
    was_started |= fellow.is_placed() && fellow.admission->start &&
                   !(gang.start && is_of_start(fellow, gang.start->id));
    anybody_waits |= fellow.state == State::kWaiting;
  }
  const GangRules& rules = gang.rules;
  gang.has_started = gang.placed > 0 && (gang.has_started || was_started ||
                                         (!gang.start && gang.placed >= rules.size));
  if (gang.start) {
    gang.owed = gang.start->size - static_cast<int>(gang.start->bound.size()) -
                count_of_start(gang, State::kAssumed);
  } else if (rules.policy == MatchPolicy::kOnlyWaiting) {
    gang.owed = rules.size;
  } else {
    const bool is_content = rules.policy == MatchPolicy::kOnceSatisfied && gang.has_started;
    gang.owed = is_content ? 0 : rules.size - gang.placed;
  }
  gang.owed = std::max(gang.owed, 0);
  gang.waiting_since = anybody_waits && gang.owed > 0
                           ? std::optional(gang.waiting_since.value_or(now))
                           : std::nullopt;
}

}  // namespace

void Gangs::put(PodId id, Fellow fellow) {
  const std::string name = fellow.traits->tenancy->gang;
  if (const auto known = gang_of_pod_.find(id); known != gang_of_pod_.end()) {
    if (known->second->fellows.at(id) == fellow) return;
    if (known->second->name != name) erase(id);
  }
  if (name.empty()) return;
  Gang& gang = gangs_.try_emplace(name, Gang{name}).first->second;
  gang.fellows[id] = std::move(fellow);
  gang_of_pod_[id] = &gang;
  changed_.insert(name);
}

void Gangs::set_state(PodId id, State state) {
  const auto known = gang_of_pod_.find(id);
  if (known == gang_of_pod_.end()) return;
  known->second->fellows.at(id).state = state;
  changed_.insert(known->second->name);
}

void Gangs::erase(PodId id) {
  const auto known = gang_of_pod_.extract(id);
  if (known.empty()) return;
  Gang& gang = *known.mapped();
  const Fellow& fellow = gang.fellows.at(id);
  if (gang.start && fellow.state == State::kRunning && is_of_start(fellow, gang.start->id)) {
    gang.start->bound.insert(id);
  }
  gang.fellows.erase(id);
  for (const Gang* other : group_of(gang)) changed_.insert(other->name);
  if (!gang.fellows.empty()) return;
  const std::string name = gang.name;
  changed_.erase(name);
  deadlines_.erase(name);
  gangs_.erase(name);
}

void Gangs::note_changed(const PodGroup& group) {
  const std::string name = group.name.substr(0, group.name.rfind('@'));
  if (gangs_.contains(name)) changed_.insert(name);
}

const Gangs::Gang* Gangs::find(const std::string& name) const {
  const auto entry = gangs_.find(name);
  return entry != gangs_.end() ? &entry->second : nullptr;
}

std::vector<const Gangs::Gang*> Gangs::group_of(const Gang& gang) const {
  if (gang.rules.group.empty()) return {&gang};
  std::vector<const Gang*> group;
  for (const std::string& name : gang.rules.group) {
    const Gang* other = find(name);
    if (other != nullptr && other->rules.group == gang.rules.group) group.push_back(other);
  }
  return group;
}

std::vector<Gangs::Gang*> Gangs::group_to_change(const Gang& gang) {
  std::vector<Gang*> group;
  for (const Gang* one : group_of(gang)) group.push_back(&gangs_.at(one->name));
  return group;
}

void Gangs::read_rules(Gang& gang) const {
  // Where members disagree, the most demanding is safest.
  const GangRules* rules = nullptr;
  for (const auto& [id, fellow] : gang.fellows) {
    const GangRules& own = *fellow.traits->tenancy->gang_rules;
    if (fellow.state != State::kLeaving && (rules == nullptr || own.size > rules->size)) {
      rules = &own;
    }
  }
  gang.rules = rules != nullptr ? *rules : GangRules();
  gang.problem.clear();
  if (gang.rules.size == 0) {
    gang.problem = "None of its pods gives its size, and it has no PodGroup.";
    const GangRules of_pods = gang.rules;
    catalog_->for_each_under<PodGroup>(gang.name + '@', [&](const PodGroup& group) {
      gang.rules = group.rules;
      gang.problem = group.problem;
    });
    for (const auto level : {&GangRules::required_level, &GangRules::preferred_level}) {
      if ((gang.rules.*level).empty()) gang.rules.*level = of_pods.*level;
    }
    gang.rules.one_model |= of_pods.one_model;
  }
  // A gang is in its own group exactly once, whatever its objects say.
  std::vector<std::string>& group = gang.rules.group;
  if (group.empty()) return;
  group.push_back(gang.name);
  std::ranges::sort(group);
  group.erase(std::ranges::unique(group).begin(), group.end());
}

std::set<std::string> Gangs::settle(Millis now) {
  for (const std::string& name : changed_) read_rules(gangs_.at(name));
  std::set<std::string> settled;
  for (const std::string& name : std::exchange(changed_, {})) {
    if (settled.contains(name)) continue;
    const std::vector<Gang*> group = group_to_change(gangs_.at(name));
    reopen_start(group, now);
    follow_start(group, now);
    for (Gang* gang : group) {
      count_owed(*gang, now);
      settled.insert(gang->name);
    }
  }
  return settled;
}

// A start is known by its marks: a bind of it is under way, or one that is done names a pod that
// still waits. So this engine's starts and those of an earlier one are found alike.
void Gangs::reopen_start(const std::vector<Gang*>& group, Millis now) {
  std::set<std::string_view> waiting;
  for (const Gang* gang : group) {
    if (gang->start) return;
    for (const auto& [id, fellow] : gang->fellows) {
      if (fellow.state == State::kWaiting) waiting.insert(fellow.traits->uid);
    }
  }
  const auto waits = [&waiting](const std::string& uid) { return waiting.contains(uid); };
  std::string open;
  for (const Gang* gang : group) {
    for (const auto& [id, fellow] : gang->fellows) {
      const std::optional<GangStart>& start = fellow.admission->start;
      if (fellow.is_placed() && start && start->id != gang->closed_start &&
          (fellow.state == State::kAssumed || std::ranges::any_of(start->next, waits))) {
        open = start->id;
      }
    }
  }
  if (open.empty()) return;
  for (Gang* gang : group) {
    // A gang of which nothing was bound owes all that it needs to start.
    count_owed(*gang, now);
    gang->start = {open, gang->has_started ? 0 : gang->owed, {}, now};
    for (const auto& [id, fellow] : gang->fellows) {
      if (!is_of_start(fellow, open) || fellow.state == State::kWaiting) continue;
      gang->start->size = fellow.admission->start->size;
      gang->has_started = false;
    }
  }
}

void Gangs::follow_start(const std::vector<Gang*>& group, Millis now) {
  bool is_complete = true;
  int placed = 0;
  int assumed = 0;
  Millis progress;
  Millis timeout;
  for (Gang* gang : group) {
    deadlines_.erase(gang->name);
    if (!gang->start) continue;
    Start& start = *gang->start;
    for (const auto& [id, fellow] : gang->fellows) {
      if (fellow.state == State::kRunning && is_of_start(fellow, start.id) &&
          start.bound.insert(id).second) {
        start.last_progress = now;
      }
    }
    is_complete &= std::ssize(start.bound) >= start.size;
    placed += count_of_start(*gang, State::kRunning);
    assumed += count_of_start(*gang, State::kAssumed);
    progress = std::max(progress, start.last_progress);
    timeout = std::max(timeout, gang->rules.timeout.value_or(kDefaultTimeout));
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

std::optional<Millis> Gangs::next_deadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return std::ranges::min(std::views::values(deadlines_));
}

std::vector<PodId> Gangs::roll_back_overdue(Millis now) {
  std::vector<PodId> pods;
  for (const auto& [name, deadline] : deadlines_) {
    if (deadline > now) continue;
    for (Gang* gang : group_to_change(gangs_.at(name))) {
      if (!gang->start) continue;
      gang->start->bound.clear();
      changed_.insert(gang->name);
      for (const auto& [id, fellow] : gang->fellows) {
        // Members above the size may have gone ahead, and are of no use alone.
        if (fellow.state == State::kRunning &&
            (!gang->has_started || is_of_start(fellow, gang->start->id))) {
          pods.push_back(id);
        }
      }
    }
  }
  return pods;
}

}  // namespace kerf
