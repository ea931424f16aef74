#include "tools/explain/jobs.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/explain/explain_workload.h"

namespace kerf {
namespace {

// The workload's name and kind.
std::pair<std::string, std::string> owner_of_pod(const PodConstraints& pod,
                                                 const std::string& name) {
  const SchedulingPolicy& scheduling = *pod.scheduling;
  if (!scheduling.workload.kind.empty()) {
    return {scheduling.workload.name, scheduling.workload.kind};
  }
  if (!scheduling.controller.kind.empty()) {
    return {scheduling.controller.name, scheduling.controller.kind};
  }
  if (!scheduling.gang.empty()) return {split_namespaced_name(scheduling.gang).second, "Gang"};
  return {name, "Pod"};
}

class JobRows {
 public:
  JobRows(DryRun& dry_run, const Forecasts* forecasts) : dry_run_(&dry_run), forecasts_(forecasts) {
    for (const QueuePosition& one : dry_run.engine().report().positions) {
      positions_[one.pod] = one.position;
    }
  }

  static std::vector<std::string> columns() {
    std::vector<std::string> names = {"namespace", "name",         "kind",        "queue",
                                      "state",     "start",        "reason",      "position",
                                      "gpus",      "running_pods", "waiting_pods"};
    append(names, columns_for_programs());
    return names;
  }

  static std::vector<std::string> columns_for_programs() {
    std::vector<std::string> names = forecast_columns();
    names.insert(names.end(), {"why", "pod", "gang", "nodes", "age_seconds"});
    return names;
  }

  std::optional<std::size_t> position_of(const WorkloadPods& workload) const {
    std::optional<std::size_t> first;
    for (const PodId id : workload.waiting) {
      if (const std::size_t* own = find_or_null(positions_, id)) {
        first = std::min(*own, first.value_or(*own));
      }
    }
    return first;
  }

  std::vector<Cell> row_of(const WorkloadPods& workload) const {
    const bool waits = !workload.waiting.empty();
    const PodId pod =
        waits ? most_telling_of(*dry_run_, workload.waiting) : workload.running.front();
    const PodConstraints& constraints = dry_run_->constraints_of(pod);
    const QueueTree& tree = dry_run_->planning().quota().tree();
    const std::optional<Refusal>& why = dry_run_->status_of(pod).why;
    const std::optional<std::size_t> position = position_of(workload);
    const JobForecast* forecast = first_start_among(*forecasts_, workload.waiting);
    const char* state = workload.running.empty() ? "waiting" : "partly running";
    const std::string reason(
        why ? kReasonKindNames.at(static_cast<std::size_t>(kind_of(why->reason))) : "fits");
    std::vector<Cell> row = {workload.name_space,
                             workload.name,
                             workload.kind,
                             tree[tree.membership_of(constraints).queue].spec.name,
                             waits ? state : "running",
                             forecast != nullptr ? Cell(in_brief(*forecast)) : Cell(),
                             waits ? Cell(reason) : Cell(),
                             position ? Cell(*position) : Cell(),
                             gpus_of_workload(workload),
                             workload.running.size(),
                             workload.waiting.size()};
    append(row, forecast_cells(forecast));
    const std::string message =
        why ? explain(*why, dry_run_->request_of(pod)) : "Kerf would start it now.";
    row.insert(
        row.end(),
        {waits ? Cell(message) : Cell(), split_namespaced_name(dry_run_->name_of(pod)).second,
         constraints.scheduling->gang, nodes_of(workload), age_of(pod).count() / 1000});
    return row;
  }

 private:
  MilliGpu gpus_of_workload(const WorkloadPods& workload) const {
    MilliGpu gpus;
    for (const auto* pods : {&workload.running, &workload.waiting}) {
      for (const PodId id : *pods) gpus += dry_run_->gpu_amount_of(id);
    }
    return gpus;
  }

  std::string nodes_of(const WorkloadPods& workload) const {
    std::set<std::string> nodes;
    for (const PodId id : workload.running) {
      nodes.insert(dry_run_->snapshot().running[id.index()].node);
    }
    return absl::StrJoin(nodes, " ");
  }

  // For how long the pod has run, or waited.
  Millis age_of(PodId id) const {
    const Snapshot& snapshot = dry_run_->snapshot();
    const std::size_t running = snapshot.running.size();
    const Millis since = id.index() < running ? snapshot.running[id.index()].since
                                              : snapshot.waiting[id.index() - running].created;
    return since == Millis() ? Millis() : std::max(snapshot.taken_at - since, Millis());
  }

  DryRun* dry_run_;
  const Forecasts* forecasts_;
  absl::flat_hash_map<PodId, std::size_t> positions_;
};

}  // namespace

std::vector<WorkloadPods> workloads_in(const DryRun& dry_run) {
  const Snapshot& snapshot = dry_run.snapshot();
  struct Entry {
    WorkloadPods workload;
    bool is_listed = false;
  };
  std::map<std::tuple<std::string, std::string, std::string>, Entry> by_name;
  std::size_t next_id = 0;
  const auto add = [&](const auto& pod) {
    const PodId id(next_id++);
    const PodConstraints& constraints = *pod.constraints;
    if (constraints.scheduling->reservation) return;
    const auto [name, kind] = owner_of_pod(constraints, pod.name);
    const auto [found, is_new] = by_name.try_emplace({constraints.name_space, name, kind});
    auto& [workload, is_listed] = found->second;
    if (is_new) workload = {constraints.name_space, name, kind};
    (id.index() < snapshot.running.size() ? workload.running : workload.waiting).push_back(id);
    is_listed |= !constraints.scheduling->other_scheduler || !dry_run.request_of(id).gpu.is_none();
  };
  std::ranges::for_each(snapshot.running, add);
  std::ranges::for_each(snapshot.waiting, add);
  std::vector<WorkloadPods> workloads;
  for (auto& [key, entry] : by_name) {
    if (entry.is_listed) workloads.push_back(std::move(entry.workload));
  }
  return workloads;
}

const JobForecast* first_start_among(const Forecasts& forecasts, std::span<const PodId> pods) {
  const JobForecast* first = nullptr;
  for (const PodId id : pods) {
    const JobForecast* own = forecasts.of(id);
    if (own == nullptr) continue;
    if (first == nullptr ||
        (own->range && (!first->range || own->range->p50 < first->range->p50))) {
      first = own;
    }
  }
  return first;
}

std::vector<std::string> forecast_columns() {
  return {"start_p10_seconds", "start_p50_seconds", "start_p90_seconds"};
}

std::vector<Cell> forecast_cells(const JobForecast* forecast) {
  if (forecast == nullptr || !forecast->range) return std::vector<Cell>(3);
  const auto [p10, p50, p90] = *forecast->range;
  return {p10.count() / 1000, p50.count() / 1000, p90.count() / 1000};
}

CommandOutput jobs_of(DryRun& dry_run, const Forecasts& forecasts,
                      std::vector<WorkloadPods>& workloads) {
  const JobRows rows(dry_run, &forecasts);
  std::vector<std::tuple<bool, std::size_t, std::size_t>> order;
  std::size_t waiting = 0;
  bool lacks_history = false;
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    const WorkloadPods& one = workloads[i];
    order.emplace_back(one.waiting.empty(),
                       rows.position_of(one).value_or(std::numeric_limits<std::size_t>::max()), i);
    waiting += one.waiting.empty() ? 0 : 1;
    const JobForecast* forecast = first_start_among(forecasts, one.waiting);
    lacks_history |=
        forecast != nullptr && forecast->outcome == JobForecast::Outcome::kTooLittleHistory;
  }
  std::ranges::sort(order);
  std::vector<WorkloadPods> unsorted = std::exchange(workloads, {});
  for (const auto& [is_running, position, i] : order) workloads.push_back(std::move(unsorted[i]));

  CommandOutput output{"jobs"};
  output.summary.push_back(
      fmt::format("{}: {} running and {} waiting.", count_of(workloads.size(), "workload"),
                  with_commas(static_cast<std::int64_t>(workloads.size() - waiting)),
                  with_commas(static_cast<std::int64_t>(waiting))));
  if (lacks_history) {
    output.summary.push_back("Some starts cannot be forecast yet. " + what_a_forecast_needs());
  }
  CommandOutput::Table& table =
      output.add_table("jobs", "Workloads, those first in line at the top", JobRows::columns());
  table.columns_only_for_programs = JobRows::columns_for_programs().size();
  for (const WorkloadPods& workload : workloads) table.rows.push_back(rows.row_of(workload));
  return output;
}

void add_forecast(const Forecasts& forecasts, std::span<const PodId> pods, CommandOutput& output) {
  const JobForecast* forecast = first_start_among(forecasts, pods);
  if (forecast == nullptr) return;
  if (forecast->outcome != JobForecast::Outcome::kStartsNow) {
    output.summary.push_back(describe(*forecast));
  }
  const std::vector<std::string> keys = forecast_columns();
  const std::vector<Cell> cells = forecast_cells(forecast);
  for (std::size_t i = 0; i < keys.size(); ++i) output.figures.emplace_back(keys[i], cells[i]);
}

}  // namespace kerf
