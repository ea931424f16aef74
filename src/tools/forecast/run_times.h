#pragma once

#include <array>
#include <map>

#include "model/forecast.h"

namespace kerf {

// Adds a job that has stopped to the history's life tables. If it has not `finished`, it was
// evicted, and shows only that it would have run for longer.
void learn_run_time(ForecastHistory& history, const JobGroup& group, Millis run_time, bool finished,
                    Millis now);

// Draws run times from the life tables, by the Kaplan-Meier method. A group with few jobs leans on
// the table of all jobs.
//
// The draws for one group are evenly spread over its distribution instead of independent. So one
// simulated future is close to the average one, and the same input gives the same draws.
class RunTimeSampler {
 public:
  // Until this many jobs have ended, the draws are only guesses.
  static constexpr std::int64_t kFewestJobs = 20;

  explicit RunTimeSampler(const ForecastHistory& history)
      : all_(history.all_run_times), tables_(history.run_times) {}

  // Counts a job that still runs. Without those, the tables would have too few long jobs.
  // REQUIRES: draw() has not been called yet.
  void count_running(const JobGroup& group, Millis age);

  // The whole run time of a job that has already run for `age`.
  Millis draw(const JobGroup& group, Millis age);

 private:
  struct Distribution {
    // The fraction of jobs that reach the start of each span, and then the end of the last.
    std::array<double, LifeTable::kSpans + 1> surviving{};
    double last_draw = 0;  // From 0 to 1.
  };

  Distribution& distribution_of(const JobGroup& group);

  LifeTable all_;
  std::map<JobGroup, LifeTable> tables_;
  std::map<JobGroup, Distribution> distributions_;
};

}  // namespace kerf
