#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/framework/job.h"

namespace kerf {

// Tracks which pods belong to which gang, and how many of them must be scheduled together.
//
// The members that get their Binds in one step form a "start". A start is open until all of them
// are known to be bound. While it is open, the gang has to bind the rest. If it makes no progress
// within its timeout, the start is rolled back: the bound members are evicted.
class GangTracker {
 public:
  static constexpr Millis kDefaultTimeout{30'000};

  enum class State : std::uint8_t { kWaiting, kAssumed, kRunning, kTerminating };

  struct Member {
    State state = State::kWaiting;
    Shared<PodConstraints> constraints;
    std::string node;
    Shared<BindingRecord> binding_record;

    bool is_placed() const { return state == State::kAssumed || state == State::kRunning; }
    bool operator==(const Member&) const = default;
  };

  struct Start {
    std::string id;
    int size = 0;
    std::set<PodId> bound;  // The members that were bound, including those that have ended since.
    Millis last_progress;
  };

  struct Gang {
    std::string name;
    std::map<PodId, Member> members;
    GangSpec spec;
    // A sentence for the user, if the gang's spec is missing or cannot be honoured.
    std::string problem;
    bool has_started = false;
    // The open start, if there is one.
    std::optional<Start> start;
    // The id of the last start that was completed.
    std::string closed_start;
    std::optional<Millis> waiting_since;
    // The number of assumed and running members.
    int placed = 0;
    // How many waiting members must be placed at once. If zero, each member is scheduled alone.
    int members_needed = 0;
  };

  explicit GangTracker(const ObjectStore& object_store) : object_store_(&object_store) {}

  // put(), set_state() and erase() do nothing for a pod that is in no gang.
  void put(PodId id, Member member);
  void set_state(PodId id, State state);
  void erase(PodId id);
  void note_changed(const PodGroup& group);

  // Recomputes the gangs that have changed, together with their groups, and returns their names.
  // The functions below answer as of the last call.
  std::set<std::string> sync(Millis now);
  bool is_synced() const { return changed_.empty(); }

  // Returns null if the gang has no members.
  const Gang* find(const std::string& name) const;
  // The gang itself, and the other gangs of its group that exist and name the same group.
  std::vector<const Gang*> group_of(const Gang& gang) const;

  // When the first open start times out.
  std::optional<Millis> next_deadline() const;
  // Abandons the starts that have timed out, and returns the pods to evict.
  std::vector<PodId> roll_back_overdue(Millis now);

 private:
  void read_spec(Gang& gang) const;
  void reopen_start(const std::vector<Gang*>& group, Millis now);
  void update_start(const std::vector<Gang*>& group, Millis now);
  std::vector<Gang*> group_to_change(const Gang& gang);

  const ObjectStore* object_store_;
  std::map<std::string, Gang> gangs_;
  absl::flat_hash_map<PodId, Gang*> gang_of_pod_;
  std::set<std::string> changed_;
  // The deadline of each open start, by the name of the first gang of its group.
  std::map<std::string, Millis> deadlines_;
};

}  // namespace kerf
