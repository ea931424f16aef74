#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/explain/command_output.h"
#include "tools/forecast/forecast.h"

namespace kerf {

// The pods of what a person submitted: an owner such as a Job, else a gang, else one pod.
struct WorkloadPods {
  std::string name_space;
  std::string name;
  std::string kind;
  std::vector<PodId> running;  // The ids are those of a DryRun of the snapshot.
  std::vector<PodId> waiting;
};

// Lists the workloads that request GPUs or are Kerf's to schedule, by namespace and name.
std::vector<WorkloadPods> workloads_in(const DryRun& dry_run);

// The forecast for whichever of these pods starts first. Null if none of them has one.
const JobForecast* first_start_among(const Forecasts& forecasts, std::span<const PodId> pods);

// The columns for a forecast's percentiles in seconds, and their cells, which are empty without
// one.
std::vector<std::string> forecast_columns();
std::vector<Cell> forecast_cells(const JobForecast* forecast);

// The output of `kerf jobs`: one row for each of `workloads`. It sorts those into the order of the
// rows, in which the ones that wait come first, by their places in line.
// REQUIRES: `dry_run` has run its first cycles.
CommandOutput jobs_of(DryRun& dry_run, const Forecasts& forecasts,
                      std::vector<WorkloadPods>& workloads);

// Adds the forecast for the waiting ones among `pods` to the output of `kerf explain`.
void add_forecast(const Forecasts& forecasts, std::span<const PodId> pods, CommandOutput& output);

}  // namespace kerf
