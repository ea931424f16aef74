#pragma once

#include "scheduler/queue/nominator.h"
#include "scheduler/quota/quota.h"

namespace kerf {

// Applies the queues' `isolation`, which gives each share of a queue's pods a MIG instance. A pod
// that runs already keeps what it has.
class QueueIsolation {
 public:
  struct Dependencies {
    const Quota* quota;
    SchedulingQueue* queue;
    Nominator* nominator;
  };

  explicit QueueIsolation(Dependencies deps) : deps_(deps) {}

  // Isolates a waiting pod if its queue requires that, or undoes it if the queue no longer does.
  void apply_to(Pod& pod) const;
  // Isolates a bound pod whose share is in an instance, so that a move gives it one again.
  static void apply_to(BoundPod& pod);

  void on_queues_changed();

 private:
  Dependencies deps_;
  bool is_in_use_ = false;
};

}  // namespace kerf
