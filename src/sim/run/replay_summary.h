#pragma once

#include <string>
#include <vector>

#include "sim/run/tier_study.h"

namespace kerf {

// Of some jobs, in seconds. A job waits for as long as one of its pods does, after evictions too.
// Those that never started are only counted.
struct Waits {
  std::string name;
  std::size_t jobs = 0;
  std::size_t never_started = 0;
  double mean = 0;
  double median = 0;
  double p99 = 0;
  double most = 0;
};

struct QueueSummary {
  Waits waits;
  double gpu_hours = 0;
  // Of the GPU time that was its fair share, the part that it got.
  double share_received = 1;
  std::vector<double> allocated;  // GPUs, at each of the summary's times.
};

struct ReplaySummary {
  Replay::Order order = Replay::Order::kKerf;
  Waits all;
  std::vector<Waits> by_size;
  std::vector<QueueSummary> by_queue;  // A tenant that has no queue counts as one.

  double gpus = 0;
  double seconds = 0;
  double allocated_percent =
      0;                // On average, up to the last submission; or all along if that is the first.
  double fairness = 1;  // Jain's index of the queues' share_received.
  std::size_t evictions = 0;
  double gpu_hours_lost = 0;

  std::vector<double> times;  // Evenly spaced, in seconds.
  std::vector<double> allocated;
  std::vector<double> waiting;
  std::optional<TierStudy> tiers;
};

ReplaySummary summarise(const Replay& replay, const ReplayRun& run);

// Sentences about the queues that are invalid, or that no job is in.
std::vector<std::string> queue_warnings(const Replay& replay);

}  // namespace kerf
