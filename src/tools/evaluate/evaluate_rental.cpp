#include "tools/evaluate/evaluate_rental.h"

#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/parallel.h"
#include "base/text.h"
#include "sim/run/replay_summary.h"

namespace kerf {
namespace {

Result<ReplaySummary> rent_for(const Replay& replay, const CloudOptions& options) {
  SimulatedCloud cloud(replay, options);
  return summarise(replay, KERF_TRY(run_replay(replay, Replay::Order::kKerf, {}, nullptr, &cloud)));
}

double to_tenths(double value) { return std::round(value * 10) / 10; }

}  // namespace

Result<CommandOutput> evaluate_rental(const Replay& history, const CloudOptions& cloud,
                                      const Assumptions& assumptions) {
  // With nodes to rent, no job has to give way to another, so order gains nothing by itself.
  constexpr std::array kSteps = {"today", "packing", "sharing"};
  std::array<Result<ReplaySummary>, kSteps.size()> results;
  parallel_for(kSteps.size(), 2, [&](std::size_t step) {
    results.at(step) = rent_for(with_features(history, step, assumptions), cloud);
  });

  CommandOutput output{"evaluate"};
  CommandOutput::Table& table =
      output.add_table("steps", "As each feature is added",
                       {"step", "cost", "paid_gpu_hours", "mean_wait_minutes", "never_started"});
  for (std::size_t step = 0; step < kSteps.size(); ++step) {
    const ReplaySummary run = KERF_TRY(results.at(step));
    table.rows.push_back({kSteps.at(step), to_tenths(run.rentals->cost),
                          to_tenths(run.rentals->paid_gpu_hours), to_tenths(run.all.mean / 60),
                          run.all.never_started});
  }
  const RentalSummary& before = *results.front()->rentals;
  const RentalSummary& after = *results.back()->rentals;
  const double saving = before.cost - after.cost;
  output.summary.push_back(fmt::format(
      "The rented nodes would cost {:.2f} instead of {:.2f}, which is {:.1f}% {}.", after.cost,
      before.cost, before.cost > 0 ? std::abs(100 * saving / before.cost) : 0,
      saving < 0 ? "more" : "less"));
  if (const std::size_t never = results.back()->all.never_started; never > 0) {
    output.summary.push_back(
        fmt::format("{} would never start. kerf replay says why.", count_of(never, "job")));
  }
  output.figures = {{"baseline", "kube-scheduler"},
                    {"baseline_cost", before.cost},
                    {"cost", after.cost},
                    {"saving", saving},
                    {"baseline_paid_gpu_hours", before.paid_gpu_hours},
                    {"paid_gpu_hours", after.paid_gpu_hours},
                    {"least_gpu_hours", after.least_gpu_hours}};
  add_assumptions(
      {"The baseline is the history's replay in whole GPUs under the policy kube-scheduler.",
       "Both sides ask for nodes and drain them as Kerf does.",
       "A node is paid for by the second, from its launch until it is removed.",
       "Each job would be submitted at the same time, and run for as long."},
      assumptions, output);
  return output;
}

}  // namespace kerf
