#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/timed_job.h"
#include "sim/trace/csv_table.h"

namespace kerf {

// Collects the jobs of a CSV trace, one for each row. The pods of one tenant share a
// PodConstraints, to save memory.
class JobList {
 public:
  // Adds a job of one pod, which the caller goes on to fill in.
  Result<TimedJob*> add(const CsvTable::Row& row, std::size_t tenant_column,
                        std::size_t priority_column, std::string name);

  // Sets the last job's times. A job without `submitted` was there when the trace began, and one
  // without `ended` runs until the last time in the trace.
  void set_times(std::optional<Millis> submitted, std::optional<Millis> started,
                 std::optional<Millis> ended);

  std::vector<TimedJob> finish() &&;

 private:
  struct Times {
    std::optional<Millis> submitted;
    std::optional<Millis> started;
    std::optional<Millis> ended;
  };

  std::vector<TimedJob> jobs_;
  std::vector<Times> times_;
  std::map<std::string, Shared<PodConstraints>> by_tenant_;
};

}  // namespace kerf
