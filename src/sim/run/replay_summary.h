#pragma once

#include <string>
#include <vector>

#include "sim/run/tier_study.h"

namespace kerf {

// The waiting times of a set of jobs, in seconds. A job's wait is that of its longest-waiting pod,
// including any waits after evictions. Jobs that never started are counted, but are not part of the
// times.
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
  // The fraction that the queue received of the GPU time that was its fair share.
  double share_received = 1;
  std::vector<double> allocated;  // The GPUs allocated at each of ReplaySummary::times.
};

// What the faults of nodes have cost.
struct FaultSummary {
  std::size_t node_failures = 0;
  Waits recoveries;  // Of each restart, from the fault until the job runs again.
  // These two and ReplaySummary::gpu_hours_lost add up to all GPU time that pods have held.
  double useful_gpu_hours = 0;
  double stalled_gpu_hours = 0;
  double useful_percent = 100;
};

// How good the forecasts were for the jobs that could not start at once, and started later.
struct ForecastScore {
  std::size_t jobs = 0;
  std::size_t guesses = 0;   // The forecasts that were made with too little history.
  double loss = 0;           // The mean pinball loss.
  double baseline_loss = 0;  // That of going by the last 20 waits of the job's size class.
  double within_percent = 0;
};

// What the rented nodes have cost.
struct RentalSummary {
  struct Group {
    std::string name;
    std::size_t nodes = 0;  // How many were started.
    double node_hours = 0;
    double gpu_hours = 0;
    double cost = 0;
  };

  std::vector<Group> groups;
  double cost = 0;
  double paid_gpu_hours = 0;
  // No schedule could do the same work with fewer, even if nodes started and stopped at once.
  double least_gpu_hours = 0;
  double most_gpus = 0;  // The most that were rented at one time.
  std::size_t failed_scale_ups = 0;
};

// The figures that `kerf replay` reports for one run.
struct ReplaySummary {
  Replay::Order order = Replay::Order::kKerf;
  Waits all;
  std::vector<Waits> by_size;
  std::vector<QueueSummary> by_queue;  // A tenant without a queue gets an entry of its own.

  double gpus = 0;
  double seconds = 0;
  // The mean up to the last submission, or over the whole run if all jobs are submitted at time 0.
  double allocated_percent = 0;
  double fairness = 1;  // Jain's index of the queues' share_received.
  std::size_t evictions = 0;
  double gpu_hours_lost = 0;
  std::size_t jobs_timed_out = 0;
  std::size_t jobs_ended_idle = 0;

  std::vector<double> times;      // Evenly spaced, in seconds.
  std::vector<double> allocated;  // The GPUs allocated at each of `times`.
  std::vector<double> waiting;    // The GPUs that waiting pods request at each of `times`.
  std::optional<TierStudy> tiers;
  std::optional<FaultSummary> faults;
  std::optional<ForecastScore> forecasts;
  std::optional<RentalSummary> rentals;
};

// The wait of each job, as Waits defines it. It is absent for a job that never started.
std::vector<std::optional<Millis>> wait_of_each_job(const Replay& replay, const ReplayRun& run);

ReplaySummary summarise(const Replay& replay, const ReplayRun& run);

// Returns a warning for each queue that is invalid, or that no job belongs to.
std::vector<std::string> queue_warnings(const Replay& replay);

}  // namespace kerf
