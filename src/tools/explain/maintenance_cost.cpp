#include "tools/explain/maintenance_cost.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "scheduler/index/maintenance_index.h"
#include "scheduler/index/timeline.h"
#include "scheduler/limits/maintenance_drain.h"
#include "tools/forecast/forecast.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {
namespace {

double gpu_hours(MilliGpu gpus, Millis time) {
  return std::round(static_cast<double>(gpus.count()) * static_cast<double>(time.count()) / 3.6e7) /
         100;
}

struct Cost {
  double out_of_service = 0;  // In GPU-hours, as is `unsaved`.
  double unsaved = 0;
  std::set<PodId> evicted;
};

Result<> add_window(const DryRun& dry_run, const MaintenanceWindow& window, Cost& cost,
                    CommandOutput::Table& pods, std::vector<std::string>& summary) {
  const Ledger& ledger = dry_run.ledger();
  for (const std::string& name : window.nodes) {
    if (!ledger.find_node(name)) return bad_input("there is no node {} to drain.", in_quotes(name));
  }
  const Millis start = std::max(window.start, dry_run.now());
  const std::vector<Rank> ranks = nodes_of(window, ledger).ranks();
  MilliGpu gpus;
  for (const Rank rank : ranks) {
    const NodeId node = ledger.nodes().in_order()[rank];
    gpus += gpu_capacity(ledger.node(node));
    for (const Booking& booking : ledger.bookings(node)) {
      const std::optional<Millis> end = declared_end_of(booking);
      if (booking.state != BookingState::kRunning || !booking.is_a_pod() ||
          !booking.constraints->scheduling->is_kerfs_workload() ||
          (end && dry_run.now() < *end && *end <= start) ||
          !cost.evicted.insert(booking.pod).second) {
        continue;
      }
      // A pod that saves checkpoints is taken to be as far from one then as it is now.
      const std::optional<Millis> saved = booking.constraints->scheduling->checkpointed_at;
      const double unsaved = gpu_hours(
          booking.total_gpu(),
          std::max(saved ? dry_run.now() - std::max(*saved, booking.since) : start - booking.since,
                   Millis()));
      cost.unsaved += unsaved;
      pods.rows.push_back({dry_run.name_of(booking.pod), ledger.node(node).name,
                           booking.total_gpu(), end ? Cell(format_timestamp(*end)) : Cell(),
                           unsaved});
    }
  }
  const double hours = window.end ? gpu_hours(gpus, std::max(*window.end - start, Millis())) : 0;
  cost.out_of_service += hours;
  summary.push_back(
      fmt::format("From {}, {} with {} would be out of service {}.", format_timestamp(start),
                  count_of(ranks.size(), "node"), in_gpus(gpus),
                  window.end ? fmt::format("for {}, which is {} GPU-hours",
                                           rough_duration(*window.end - window.start), hours)
                             : "until further notice"));
  return {};
}

void add_delays(const Snapshot& snapshot, std::span<const MaintenanceWindow> windows,
                const DryRun& dry_run, CommandOutput& output) {
  Snapshot changed = snapshot;
  changed.objects.insert(changed.objects.end(), windows.begin(), windows.end());
  const Forecasts before(snapshot);
  const Forecasts after(changed);
  CommandOutput::Table& table = output.add_table("delayed", "Jobs that would start later",
                                                 {"pod", "start_now", "start_with_window"});
  for (const JobForecast& old : before.all()) {
    const JobForecast* now = after.of(old.job.pods.front());
    if (!old.range || now == nullptr) continue;
    if (!now->range || now->estimate.simulated > old.estimate.simulated) {
      table.rows.push_back({dry_run.name_of(old.job.pods.front()), in_brief(old), in_brief(*now)});
    }
  }
}

}  // namespace

Result<> add_maintenance_cost(const Snapshot& snapshot, std::span<const MaintenanceWindow> windows,
                              CommandOutput& output) {
  if (windows.empty()) return {};
  const DryRun dry_run(snapshot);
  Cost cost;
  std::vector<std::string> summary;
  CommandOutput::Table& pods =
      output.add_table("maintenance", "Pods that are not known to end before the window",
                       {"pod", "node", "gpus", "declared_end", "unsaved_gpu_hours"});
  for (const MaintenanceWindow& window : windows) {
    KERF_TRY(add_window(dry_run, window, cost, pods, summary));
  }
  summary.push_back(
      cost.evicted.empty()
          ? "No pod that runs now would have to be evicted."
          : fmt::format(
                "{} would be evicted if still running, and lose {:.1f} GPU-hours of unsaved work.",
                count_of(cost.evicted.size(), "pod"), cost.unsaved));
  if (!cost.evicted.empty()) std::erase(output.summary, "No pod would be affected.");
  output.summary.insert(output.summary.begin(), summary.begin(), summary.end());
  output.figures.emplace_back("gpu_hours_out_of_service", cost.out_of_service);
  output.figures.emplace_back("unsaved_gpu_hours", cost.unsaved);
  add_delays(snapshot, windows, dry_run, output);
  return {};
}

}  // namespace kerf
