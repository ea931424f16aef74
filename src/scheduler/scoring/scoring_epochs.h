#pragma once

#include <optional>

#include "scheduler/scoring/mix_learner.h"
#include "scheduler/scoring/score_index.h"

namespace kerf {

// Decides when the index starts a new epoch, and with which mix. The number of epochs that it takes
// to fill a cluster hardly grows with the cluster.
class ScoringEpochs {
 public:
  // Without a `mix` it learns one.
  ScoringEpochs(const Ledger& ledger, ScoreIndex& index, std::optional<WorkloadMix> mix);

  // Both do nothing if a mix was given.
  void observe(const Request& request);
  // Two engines with equal ledgers that restore the same go on to decide alike.
  void restore(LearnedWorkload learned);

  void count_placed(const Request& request) { placed_ += request.total_gpu(); }
  void count_left(const Request& request) { left_recently_ += request.total_gpu(); }

  // To be called before each turn.
  void advance();

  // Absent if a mix was given.
  std::optional<LearnedWorkload> learned() const;

 private:
  void measure_cluster();

  const Ledger* ledger_;
  ScoreIndex* index_;
  std::optional<MixLearner> learner_;
  std::optional<std::uint64_t> measured_layout_;
  MilliGpu placed_;  // In this epoch.
  MilliGpu most_placed_;
  MilliGpu placed_recently_;  // Both are halved with each epoch.
  MilliGpu left_recently_;
  bool is_restored_ = false;  // The epoch that is due for that alone forgets nothing.
};

}  // namespace kerf
