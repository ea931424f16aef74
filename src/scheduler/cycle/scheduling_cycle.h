#pragma once

#include <set>
#include <vector>

#include "scheduler/backfill/backfill.h"
#include "scheduler/preemption/preemptor.h"

namespace kerf {

// What happens in a job's turn: it starts, or has pods evicted for it, or waits for a kubelet to
// advertise its room, or just waits.
class Turns {
 public:
  Turns(Books& books, Backfill& backfill, Preemption& preemption)
      : books_(&books), backfill_(&backfill), preemption_(&preemption) {}

  void take(PodId id);

 private:
  using Handles = std::vector<Earmarks::Handle>;

  struct Attempt {
    tl::expected<Seats, Refusal> seats;
    Handles own;
    Handles outranked;  // Earmarks of others that give way to it.
    bool is_behind_another = false;
  };

  Attempt attempt(const Lineup& lineup);
  Handles own_earmarks(const Lineup& lineup) const;
  Handles outranked_by(const Job& job) const;
  void displace(const Handles& earmarks, const std::set<NodeId>& nodes);
  void start(const Lineup& lineup, const Attempt& attempt);
  // For a job that has seats, some of which a kubelet would not admit yet.
  void await_kubelet(const Lineup& lineup, const Attempt& tried);
  // Keeps the room of `plan` for the job, in place of its own earmarks.
  void keep_for_kubelet(const Lineup& lineup, const Attempt& tried, Plan plan);
  // These two return the nomination, if there is one now.
  Earmarks::Handle preempt(const Lineup& lineup, const Attempt& attempt, Refusal& why);
  Earmarks::Handle preempt_elsewhere(const Lineup& lineup, const Attempt& attempt,
                                     const Earmark& overdue);
  void make_way(const Lineup& lineup, const Attempt& attempt, const Plan& plan);
  void give_up_devices(const Lineup& lineup);
  void wait(const Lineup& lineup, const Refusal& why, const Earmarks::Handle& nomination);

  Books* books_;
  Backfill* backfill_;
  Preemption* preemption_;
};

}  // namespace kerf
