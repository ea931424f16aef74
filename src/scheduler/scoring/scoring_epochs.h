#pragma once

#include <optional>

#include "scheduler/scoring/mix_learner.h"
#include "scheduler/scoring/score_index.h"

namespace kerf {

// Decides when the ScoreIndex starts a new Epoch, and with which workload mix. The number of epochs
// that it takes to fill a cluster hardly grows with the size of the cluster.
class ScoringEpochs {
 public:
  // Without a `mix`, one is learned from the observed pods.
  ScoringEpochs(const Ledger& ledger, ScoreIndex& index, std::optional<WorkloadMix> mix);

  // observe() and restore() do nothing if a mix was given.
  void observe(const Request& request);
  // Two engines with equal ledgers that restore the same value go on to make the same decisions.
  void restore(LearnedWorkload learned);

  void count_placed(const Request& request);
  void count_left(const Request& request) { left_recently_ += request.total_gpu(); }

  const ScoringPolicy& policy() const { return index_->policy(); }

  // Starts a new epoch if one is due. Call this before each scheduling cycle.
  void advance();

  // The state for restore(). Absent if a mix was given.
  std::optional<LearnedWorkload> learned() const;

 private:
  void end_epoch_if_due();
  void measure_cluster();

  const Ledger* ledger_;
  ScoreIndex* index_;
  std::optional<MixLearner> learner_;
  std::optional<std::uint64_t> measured_layout_;
  MilliGpu placed_;  // The GPU amount placed in this epoch.
  // The epoch ends when `placed_` exceeds this.
  MilliGpu most_placed_;
  MilliGpu placed_recently_;  // This and `left_recently_` are halved with each epoch.
  MilliGpu left_recently_;
  std::int64_t mix_size_ = 0;
  // How many requests of large mixes the epochs have gone through, less an allowance for each
  // placed pod.
  std::int64_t debt_ = 0;
  bool is_restored_ = false;  // An epoch that starts only because of restore() keeps the sums.
};

}  // namespace kerf
