#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "scheduler/engine.h"
#include "scheduler/quota/queue_tree.h"

namespace kerf {

// The part of a GPU that an allocation stands for: the larger of its compute and its memory.
double gpus_in(const GpuAllocation& allocation, const Gpu& gpu);

// Keeps a record of each pod's GPUs, as the series that `kerf accounting` reads from Prometheus.
//
// A record has the pod's start as a label, and its end, or else the present, as its value. So it is
// the same on every replica, and neither a missed scrape nor a new leader changes a total.
class AllocationRecords {
 public:
  // How long the record of a pod that has ended is still published.
  static constexpr Millis kKeptAfterEnd{900'000};

  // Call this with the events that the engine is about to get, and update() once it has had them.
  void observe(Millis now, std::span<const Event> events);
  // `is_current` says whether the watches are up to date, so that the running pods surely still
  // run.
  void update(Millis now, const Engine& engine, bool is_current);
  void note_preempted(PodId id);
  // Call this when the engine is replaced, since the new one numbers the pods anew.
  void forget_pod_ids();

  // The series in Prometheus' text format.
  const std::string& text() const { return text_; }

 private:
  struct Record {
    std::string labels;  // All but the model and the GPUs.
    std::map<std::string, double> gpus_by_model;
    std::string node;
    Millis saved_at;  // Its start, or its last checkpoint.
    std::optional<Millis> end;
    bool was_preempted = false;
  };

  struct Bound {
    std::string name;
    std::string node;
    Millis since;  // As the API server has it. The ledger of a leader has the time of its decision.
  };

  void end(PodId id, Millis now);
  // Returns false if the pod's node is not known yet.
  bool add(PodId id, const Bound& bound, const Engine& engine, const QueueTree& tree);
  std::map<std::string, double> gpus_of(const Booking& booking, NodeId node,
                                        const Ledger& ledger) const;
  void write_text(const ObjectStore& object_store);

  std::map<std::string, Record> by_uid_;
  std::map<PodId, std::string> uids_;          // Those of the records that have not ended.
  std::map<PodId, std::string> reservations_;  // The UID of the one that each pod has taken.
  std::map<PodId, Bound> unrecorded_;          // The bound pods that are new or have changed.
  std::optional<QueueTree> tree_;              // A standby's engine keeps no current tree.
  std::pair<std::uint64_t, std::uint64_t>
      tree_made_at_;  // The versions of the Queues and Namespaces.
  Millis known_until_;
  Millis next_text_at_;
  std::string text_;
};

}  // namespace kerf
