#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/cache/scheduler_cache.h"
#include "scheduler/preemption/victim_search.h"

namespace kerf {

// Room that is kept for a waiting job.
struct Earmark {
  enum class Kind : std::uint8_t {
    kBackfill,    // It is first in line, and waits for `plan.victims` to end.
    kNomination,  // They are being evicted for it, or it waits only for a kubelet.
    kRetry,       // Its bind failed, and the rest of its gang has started.
  };

  Kind kind = Kind::kBackfill;
  QueueId queue;
  std::int32_t priority = 0;
  Plan plan;
  // Set on a nomination whose room is free, while a kubelet would not admit one of its pods.
  std::optional<Millis> awaits_kubelet_since;

  PodId first() const { return plan.seats.front().second.pod; }
};

// Keeps each Earmark booked, whole or not at all.
class Earmarks {
 public:
  using Handle = std::shared_ptr<const Earmark>;

  explicit Earmarks(Residents& residents) : residents_(&residents) {}

  // REQUIRES: none of its pods has one.
  void put(Earmark earmark);
  // That of this pod and of its fellows. Returns it, or null if there is none.
  Handle drop(PodId pod);

  bool empty() const { return by_pod_.empty(); }
  Handle of(PodId pod) const;
  const Handle& backfill() const { return backfill_; }
  std::vector<Handle> nominations_below(QueueId queue, std::int32_t priority) const;
  // One pod of each earmark that waits for `victim` to leave.
  std::vector<PodId> waiting_for(PodId victim) const;

  // Of its victims that are still there.
  std::optional<Loss> loss_to_come(const Earmark& earmark) const;

  // Takes it off the ledger until the transaction ends.
  static void lift(const Earmark& earmark, Transaction& transaction);

 private:
  Residents* residents_;
  absl::flat_hash_map<PodId, Handle> by_pod_;
  Handle backfill_;
  std::set<std::tuple<QueueId, std::int32_t, PodId>> nominations_;
  std::set<std::pair<PodId, PodId>> by_victim_;
};

}  // namespace kerf
