#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/framework/options.h"
#include "scheduler/preemption/eviction_dispatcher.h"
#include "scheduler/preemption/victim_search.h"

namespace kerf {

// Preempts for a job that does not fit, like kube-scheduler's DefaultPreemption. VictimEligibility
// says which pods may be victims, and find_victims() chooses among them.
class Preemptor {
 public:
  struct Dependencies : PlacementContext {
    const EngineOptions* options;
    const Millis* now;

    const ReservationIndex* reservations;
    const GangTracker* gangs;
    SchedulingQueue* queue;
    Nominator* nominator;
    const Terminator* terminator;
    const VictimIndex* victim_index;
    VictimEligibility* eligibility;
    EvictionNotices* notices;
    const EvictionDispatcher* evictions;
  };

  explicit Preemptor(Dependencies deps) : deps_(deps) {}

  // A quick test of whether to try preemption for a job. It is never false where plan() would
  // succeed for that job or a larger one.
  bool might_help(const SmallestJob& smallest) const;
  // Whether the job's queue, or an ancestor of it, would stay within its guarantee with the job.
  bool is_within_guarantee(const Job& job) const;
  // Whether the job may take the room of another queue's backfill reservation.
  bool outranks(const Job& job, const Nomination& reservation) const;

  // Whether the job may take the room of a nomination of its queue that has a lower priority.
  bool may_displace(const Job& job, const Nomination& nomination) const;

  struct Failure {
    std::string budget;  // The disruption budget that prevents preemption, if one is to blame.
    // The work budget was spent. The next call for the job goes on from there.
    bool is_unfinished = false;
    // The minimum run time that prevents preemption, if one is to blame.
    std::optional<Millis> min_run_time;
  };
  // Finds victims among `nodes`, and evicts none. If `work` is null, the search runs to its end.
  tl::expected<Plan, Failure> plan(const Job& job, const NodeSet& nodes, const WorkBudget* work);

  // Drops the unfinished search, if any, of the job whose first member this is.
  void drop_search(PodId id) { searches_.erase(id); }

  // Evicts the plan's victims and nominates the job for their room. If any victim asks for notice,
  // all are warned first, and are evicted once the longest notice has passed.
  void preempt(const Job& job, Plan plan);

  // Call this when a pod has been removed.
  void forget(PodId id) { reclaimers_.erase(id); }

  // Schedules a review, in which review_if_due() retries the pods that might now preempt. Whether
  // a pod can preempt depends on nearly everything, so this is batched rather than done for each
  // event.
  void note_change();
  std::optional<Millis> review_at() const { return review_at_; }
  void review_if_due();

 private:
  using Waiver = VictimEligibility::Waiver;
  // How a search treats the pods for which others were reclaimed.
  enum class Reclaimers : std::uint8_t { kMayBeVictims, kAreSpared };

  // The rights that a job has if it uses only these GPU models. They decide which other queues it
  // may reclaim from. An empty list means any model.
  struct ReclaimScope {
    Quota::ReclaimRights rights = 0;
    std::vector<std::string> model_names;
  };

  std::vector<ReclaimScope> reclaim_scopes_of(const Job& job) const;
  // The state of a call of plan() that did not finish.
  struct Search {
    std::uint64_t layout_version = 0;
    std::uint64_t changes_at_start = 0;
    int cut_offs = 0;
    FailureScope failure_scope = FailureScope::kSameResources;
    // One for each call of find_victims(), by its rights, what it waives and whom it spares.
    std::map<std::tuple<Quota::ReclaimRights, Waiver, Reclaimers>, SearchProgress> passes;
    const WorkBudget* work = nullptr;
    bool is_cut_off = false;
  };

  // Whether the job, in place of these bookings of its own queue, would borrow more than they do.
  bool would_borrow_in_place_of(const Job& job, std::span<const BookingRef> bookings) const;
  bool would_undo_a_reclaim(const Job& job, const Plan& plan) const;
  bool would_reclaim_from_a_reclaimer(const Job& job, const Plan& plan) const;
  Quota::ReclaimRights rights_of(const Job& job) const;
  void note_reclaimer(const Job& job);
  action::Evict eviction_for(const Job& job, const Victim& victim,
                             Quota::ReclaimRights rights) const;
  Millis pause_between_reviews() const;
  void schedule_review();
  tl::expected<Plan, Failure> plan_in_passes(const Job& job, const NodeSet& nodes, Search& search);
  std::optional<Plan> cheapest_in(const ReclaimScope& scope, const Job& job, const NodeSet& nodes,
                                  Waiver waiver, Search& search);
  std::optional<Plan> cheapest(const Job& job, const NodeSet& nodes,
                               std::span<const ReclaimScope> scopes, Waiver waiver, Search& search);

  Dependencies deps_;
  std::map<PodId, Search> searches_;
  // The pods for which others were reclaimed, with their queues.
  absl::flat_hash_map<PodId, QueueId> reclaimers_;
  std::uint64_t changes_ = 0;  // How often note_change() was called.
  std::optional<Millis> review_at_;
  std::optional<Millis> reviewed_at_;
};

}  // namespace kerf
