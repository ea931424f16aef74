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

// Who belongs to which gang, and how many must start together.
//
// The pods that are bound in one go are a "start". It is open until all of them are known to be
// bound. While it is open the gang owes the rest, and if it cannot pay, the start is rolled back.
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
    std::set<PodId> bound;  // Also those that have ended since.
    Millis last_progress;
  };

  struct Gang {
    std::string name;
    std::map<PodId, Member> members;
    GangSpec spec;
    std::string problem;  // A sentence, if its rules are missing or cannot be honoured.
    bool has_started = false;
    std::optional<Start> start;
    std::string closed_start;
    std::optional<Millis> waiting_since;
    int placed = 0;
    int members_needed =
        0;  // How many waiting members have to be placed at once. With none, each goes alone.
  };

  explicit GangTracker(const ObjectStore& object_store) : object_store_(&object_store) {}

  // These three do nothing for a pod that is in no gang.
  void put(PodId id, Member member);
  void set_state(PodId id, State state);
  void erase(PodId id);
  void note_changed(const PodGroup& group);

  // Brings the gangs that have changed up to date, with their groups, and returns their names.
  // What follows is as of the last call.
  std::set<std::string> sync(Millis now);
  bool is_synced() const { return changed_.empty(); }

  // Null if there is none.
  const Gang* find(const std::string& name) const;
  // Itself and those of its group that exist and name the same group.
  std::vector<const Gang*> group_of(const Gang& gang) const;

  // When the first open start runs out of time.
  std::optional<Millis> next_deadline() const;
  // Gives those up that have, and returns the pods to evict.
  std::vector<PodId> roll_back_overdue(Millis now);

 private:
  void read_rules(Gang& gang) const;
  void reopen_start(const std::vector<Gang*>& group, Millis now);
  void follow_start(const std::vector<Gang*>& group, Millis now);
  std::vector<Gang*> group_to_change(const Gang& gang);

  const ObjectStore* object_store_;
  std::map<std::string, Gang> gangs_;
  absl::flat_hash_map<PodId, Gang*> gang_of_pod_;
  std::set<std::string> changed_;
  std::map<std::string, Millis> deadlines_;  // By the first gang of each group with an open start.
};

}  // namespace kerf
