#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/topology/domain_packer.h"

namespace kerf {

// Tracks which pods belong to which gang, and how many of them must be scheduled together.
//
// The members that get their Binds in one step form a "start". A start is open until all of them
// are known to be bound. While it is open, the gang has to bind the rest. If it makes no progress
// within its timeout, the start is rolled back: the bound members are evicted.
//
// A gang that falls below its minimum because a member is lost is "recovering". If it is not whole
// again within its timeout, its other members are evicted too.
class GangTracker {
 public:
  static constexpr Millis kDefaultTimeout{30'000};
  // How long a gang without a timeout of its own waits for pods that a controller has yet to
  // create. An earlier stage may have to load a model first, and a Job backs off for minutes after
  // failures.
  static constexpr Millis kDefaultCreationTimeout{600'000};

  enum class State : std::uint8_t { kWaiting, kAssumed, kRunning, kTerminating };

  struct Member {
    State state = State::kWaiting;
    Shared<PodConstraints> constraints;
    ResourceTotals totals;
    std::string node;
    Shared<BindingRecord> binding_record;

    bool is_placed() const { return state == State::kAssumed || state == State::kRunning; }
    bool operator==(const Member&) const = default;
  };

  struct Start {
    std::string id;
    int size = 0;
    // The members that were bound, including those that have succeeded since.
    std::set<PodId> bound;
    Millis last_progress;
    std::set<PodId> lost;  // Those that have failed or were deleted, and have to be replaced.
  };

  struct LostMember {
    PodId id;
    Pod pod;                           // Its `nominated_node` is the node that it was on.
    std::optional<PodId> replacement;  // A pod like it that has arrived since.
  };

  struct Recovery {
    std::vector<LostMember> lost;
    // When a member was last lost or replaced, or a lost one left its node. The next sync() sets
    // it.
    std::optional<Millis> last_change;
    bool is_preempting = false;  // Pods have been evicted to make room for a replacement.
  };

  struct Gang {
    std::string name;
    std::map<PodId, Member> members;
    PodGroup rules;        // See merge_gang_rules().
    GangTree placed_tree;  // It counts the assumed and running members.
    bool has_started = false;
    // The open start, if there is one.
    std::optional<Start> start;
    // The id of the last start that was completed.
    std::string closed_start;
    std::optional<Millis> waiting_since;
    // When the gang last gained a member. It is set by the next sync().
    std::optional<Millis> last_arrival;
    // The number of assumed and running members.
    int placed = 0;
    // How many members must be placed at once. If zero, each member is scheduled alone.
    int members_needed = 0;

    bool is_staging = false;  // The gang has staged pods, which have not all been placed yet.
    bool has_been_whole = false;
    std::optional<Recovery> recovery;
    // Whether the gang has been incomplete at every sync(). It may then have lost members before
    // this engine saw it.
    bool was_never_complete = true;
    bool starts_one_by_one = false;  // See GangSpec::may_start_in_part.
    // Whether the gang was evicted because a lost member was not replaced. It then never starts one
    // by one, since a part of it would hold GPUs without doing any work.
    bool was_evicted_for_a_loss = false;
    bool ignores_minimum_resources = false;
    // The first of the ids for the gang's absent members, and the first for the room held for them.
    PodId first_absent_id;
    PodId room_id;
    bool has_room = false;  // Whether it awaited members at the last sync(), and so may hold room.
    // Whether a subgroup, a role or segments have topology rules; see MemberGroup.
    bool has_member_groups = false;
    GangSizes::Size size;

    const GangSpec& spec() const { return rules.spec; }
    // Whether only its minimum resources say that more pods will come.
    bool guesses_staged_pods() const { return is_staging && rules.staged.empty(); }
    bool awaits_members() const { return is_staging || recovery.has_value(); }
  };

  // The running members of a gang that has run out of time.
  struct Overdue {
    std::vector<PodId> pods;
    bool has_lost_a_member = false;  // If not, its start has failed.
  };

  explicit GangTracker(const ObjectStore& object_store) : object_store_(&object_store) {}

  // The next four functions do nothing for a pod that is in no gang.
  void put(PodId id, Member member);
  void set_state(PodId id, State state);
  void erase(PodId id);
  // Says that a bound member has failed or is being deleted. `pod` describes its replacement.
  void note_lost(PodId id, Pod pod);

  // These four do nothing for a gang that has no members.
  void note_changed(const std::string& name);
  void note_preempting(const std::string& name);
  void start_one_by_one(const std::string& name);
  void ignore_minimum_resources(const std::string& name);

  // Recomputes the gangs that have changed, together with their groups, and returns their names.
  // The functions below answer as of the last call.
  std::set<std::string> sync(Millis now);
  bool is_synced() const { return changed_.empty(); }

  // Returns null if the gang has no members.
  const Gang* find(const std::string& name) const;
  // The gang itself, and the other gangs of its group that exist and name the same group.
  std::vector<const Gang*> group_of(const Gang& gang) const;

  const GangSizes& sizes() const { return sizes_; }

  // The gangs that may need room for absent members, or may no longer need the room that they have,
  // since the last call. Each comes with its `room_id`, since it may have no members any more.
  std::set<std::pair<std::string, PodId>> take_changed_rooms() {
    return std::exchange(changed_rooms_, {});
  }
  bool has_changed_rooms() const { return !changed_rooms_.empty(); }

  // When the first open start or recovery times out.
  std::optional<Millis> next_deadline() const;
  // Abandons the starts and recoveries that have timed out, and returns the pods to evict.
  std::vector<Overdue> roll_back_overdue(Millis now);

 private:
  void read_rules(Gang& gang);
  void reopen_start(const std::vector<Gang*>& group, Millis now);
  // Both return when the group runs out of time.
  static std::optional<Millis> update_start(const std::vector<Gang*>& group, Millis now);
  static std::optional<Millis> update_recovery(Gang& gang, Millis now);
  std::vector<Gang*> group_to_change(const Gang& gang);
  Overdue roll_back(const Gang& first);

  const ObjectStore* object_store_;
  std::map<std::string, Gang> gangs_;
  absl::flat_hash_map<PodId, Gang*> gang_of_pod_;
  std::uint64_t gangs_created_ = 0;
  GangSizes sizes_;
  std::set<std::string> changed_;
  std::set<std::pair<std::string, PodId>> changed_rooms_;
  // The deadline of each open start or recovery, by the name of the first gang of its group.
  std::map<std::string, Millis> deadlines_;
};

}  // namespace kerf
