#include "sim/report/replay_report.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "base/text_table.h"
#include "sim/report/page.h"

namespace kerf {
namespace {

const char* name_of(Replay::Order order) { return order == Replay::Order::kFifo ? "fifo" : "kerf"; }

std::string as_duration(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.1f} min", seconds / 60);
  return seconds < 172'800 ? fmt::format("{:.1f} h", seconds / 3600)
                           : fmt::format("{:.1f} d", seconds / 86'400);
}

TableRow row_of(const Waits& waits) {
  TableRow row{printable(waits.name), with_commas(static_cast<std::int64_t>(waits.jobs))};
  for (const double seconds : {waits.mean, waits.median, waits.p99}) {
    row.push_back(waits.jobs > waits.never_started ? as_duration(seconds) : "-");
  }
  return row;
}

std::vector<std::string> sentences_of(const TierStudy& tiers) {
  return {fmt::format("Usage series: {} given, and {} generated. The batch pods are generated too. "
                      "Steps are {} apart.",
                      with_commas(static_cast<std::int64_t>(tiers.given_series)),
                      with_commas(static_cast<std::int64_t>(tiers.generated_series)),
                      as_duration(tiers.step_seconds)),
          fmt::format("Gain: {:.1f}% of the CPU is requested, and {:.1f}% used; with batch pods "
                      "{:.1f}%, which is {} core-hours. Memory goes from {:.1f}% to {:.1f}%. "
                      "The mid tier offers {}.",
                      tiers.cpu_requested_percent, tiers.cpu_used_percent,
                      tiers.cpu_used_with_tiers_percent,
                      with_commas(std::llround(tiers.batch_core_hours)), tiers.memory_used_percent,
                      tiers.memory_used_with_tiers_percent,
                      count_of(static_cast<std::size_t>(std::llround(tiers.mid_cores)), "core")),
          fmt::format("Risk: of the steps with batch pods on a node, {:.2f}% overload its CPU and "
                      "{:.2f}% its memory before the agent acts, and {:.1f}% throttle them. "
                      "A node evicts {:.2f} a day.",
                      tiers.cpu_overload_percent, tiers.memory_overload_percent,
                      tiers.throttled_percent, tiers.evictions_per_node_day)};
}

std::string sentences_of(const FaultSummary& faults) {
  const Waits& times = faults.recoveries;
  std::string text = fmt::format(
      "{} caused {}. {:.2f}% of the GPU time held was useful, and {:.1f} GPU-hours were held by "
      "jobs that waited to be whole.",
      count_of(faults.node_failures, "node failure"), count_of(times.jobs, "restart"),
      faults.useful_percent, faults.stalled_gpu_hours);
  if (times.jobs > times.never_started) {
    text += fmt::format("\nTime to recover: mean {}, median {}, p99 {}.", as_duration(times.mean),
                        as_duration(times.median), as_duration(times.p99));
  }
  if (times.never_started > 0) {
    text += fmt::format("\n{} never recovered.", count_of(times.never_started, "job"));
  }
  return text;
}

std::string sentences_of(const ForecastScore& score) {
  if (score.jobs == 0) return "No job started after a wait, so there is no forecast to score.";
  std::string text = fmt::format(
      "Forecasts for {} that waited: {:.1f}% started within the 80% range.\nThe pinball loss is "
      "{:.3f}, against {:.3f} for going by the last 20 waits of each size.",
      count_of(score.jobs, "job"), score.within_percent, score.loss, score.baseline_loss);
  if (score.guesses > 0) {
    text += fmt::format("\nFor {} there was too little history, and the forecast is a guess.",
                        count_of(score.guesses, "job"));
  }
  return text;
}

std::string table_of(const RentalSummary& rentals) {
  std::string text = fmt::format("The rented nodes cost {:.2f}, for {:.1f} GPU-hours", rentals.cost,
                                 rentals.paid_gpu_hours);
  if (rentals.least_gpu_hours > 0) {
    text += fmt::format(": {:.1f}% above the lower bound of {:.1f}",
                        100 * ((rentals.paid_gpu_hours / rentals.least_gpu_hours) - 1),
                        rentals.least_gpu_hours);
  }
  text += '.';
  if (rentals.failed_scale_ups > 0) {
    text +=
        fmt::format(" Nodes were not delivered {}.", count_of(rentals.failed_scale_ups, "time"));
  }
  std::vector<TableRow> rows{{"GROUP", "NODES STARTED", "NODE-HOURS", "GPU-HOURS", "COST"}};
  for (const auto& [name, nodes, node_hours, gpu_hours, cost] : rentals.groups) {
    rows.push_back({printable(name), with_commas(static_cast<std::int64_t>(nodes)),
                    fmt::format("{:.1f}", node_hours), fmt::format("{:.1f}", gpu_hours),
                    fmt::format("{:.2f}", cost)});
  }
  return text + "\n\n" + align_table(rows, 1);
}

std::string table_of(const ReplaySummary& run) {
  std::string text = fmt::format(
      "Order {}: {} on {}{:g} GPUs, over {}\n{:.1f}% allocated, fairness {:.3f}, {}, {:.1f} "
      "GPU-hours lost",
      name_of(run.order), count_of(run.all.jobs, "job"), run.rentals ? "up to " : "", run.gpus,
      as_duration(run.seconds), run.allocated_percent, run.fairness,
      count_of(run.evictions, "eviction"), run.gpu_hours_lost);
  if (run.jobs_timed_out > 0) {
    text += fmt::format(", {} ended by a time limit", count_of(run.jobs_timed_out, "job"));
  }
  if (run.jobs_ended_idle > 0) {
    text += fmt::format(", {} ended for being idle", count_of(run.jobs_ended_idle, "job"));
  }
  if (run.all.never_started > 0) {
    text += fmt::format(", {} never started", count_of(run.all.never_started, "job"));
  }

  std::vector<TableRow> sizes{{"SIZE", "JOBS", "MEAN WAIT", "MEDIAN", "P99"}, row_of(run.all)};
  std::ranges::transform(run.by_size, std::back_inserter(sizes), row_of);
  text += "\n\n" + align_table(sizes, 1);
  if (run.rentals) text += '\n' + table_of(*run.rentals);
  if (run.faults) text += fmt::format("\n{}\n", sentences_of(*run.faults));
  if (run.forecasts) text += fmt::format("\n{}\n", sentences_of(*run.forecasts));
  if (run.tiers) text += fmt::format("\n{}\n", fmt::join(sentences_of(*run.tiers), "\n"));
  if (run.by_queue.size() < 2) return text;
  std::vector<TableRow> queues{
      {"QUEUE", "JOBS", "MEAN WAIT", "MEDIAN", "P99", "GPU-HOURS", "OF FAIR SHARE"}};
  for (const QueueSummary& queue : run.by_queue) {
    TableRow& row = queues.emplace_back(row_of(queue.waits));
    row.push_back(with_commas(std::llround(queue.gpu_hours)));
    row.push_back(fmt::format("{:.1f}%", 100 * queue.share_received));
  }
  return text + '\n' + align_table(queues, 1);
}

double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

JsonValue json_of(const std::vector<double>& series) {
  JsonValue list = JsonValue::array();
  for (const double value : series) list.push_back(to_thousandths(value));
  return list;
}

JsonValue json_of(const Waits& waits) {
  return {{"name", waits.name},
          {"jobs", waits.jobs},
          {"never_started", waits.never_started},
          {"mean_wait_seconds", to_thousandths(waits.mean)},
          {"median_wait_seconds", waits.median},
          {"p99_wait_seconds", waits.p99},
          {"max_wait_seconds", waits.most}};
}

JsonValue json_of(const TierStudy& tiers) {
  JsonValue json = {{"summary", sentences_of(tiers)},
                    {"given_series", tiers.given_series},
                    {"generated_series", tiers.generated_series}};
  for (const auto& [key, value] :
       {std::pair("step_seconds", tiers.step_seconds),
        {"cpu_requested_percent", tiers.cpu_requested_percent},
        {"cpu_used_percent", tiers.cpu_used_percent},
        {"cpu_used_with_tiers_percent", tiers.cpu_used_with_tiers_percent},
        {"memory_used_percent", tiers.memory_used_percent},
        {"memory_used_with_tiers_percent", tiers.memory_used_with_tiers_percent},
        {"batch_core_hours", tiers.batch_core_hours},
        {"mid_cores", tiers.mid_cores},
        {"throttled_percent", tiers.throttled_percent},
        {"evictions_per_node_day", tiers.evictions_per_node_day},
        {"cpu_overload_percent", tiers.cpu_overload_percent},
        {"memory_overload_percent", tiers.memory_overload_percent}}) {
    json[key] = to_thousandths(value);
  }
  return json;
}

JsonValue json_of(const FaultSummary& faults) {
  const Waits& times = faults.recoveries;
  return {{"node_failures", faults.node_failures},
          {"restarts", times.jobs},
          {"never_recovered", times.never_started},
          {"useful_gpu_hours", to_thousandths(faults.useful_gpu_hours)},
          {"stalled_gpu_hours", to_thousandths(faults.stalled_gpu_hours)},
          {"useful_percent", to_thousandths(faults.useful_percent)},
          {"mean_recovery_seconds", to_thousandths(times.mean)},
          {"median_recovery_seconds", times.median},
          {"p99_recovery_seconds", times.p99}};
}

JsonValue json_of(const RentalSummary& rentals) {
  JsonValue json = {{"cost", to_thousandths(rentals.cost)},
                    {"paid_gpu_hours", to_thousandths(rentals.paid_gpu_hours)},
                    {"least_gpu_hours", to_thousandths(rentals.least_gpu_hours)},
                    {"failed_scale_ups", rentals.failed_scale_ups},
                    {"groups", JsonValue::array()}};
  for (const auto& [name, nodes, node_hours, gpu_hours, cost] : rentals.groups) {
    json["groups"].push_back({{"name", name},
                              {"nodes_started", nodes},
                              {"node_hours", to_thousandths(node_hours)},
                              {"gpu_hours", to_thousandths(gpu_hours)},
                              {"cost", to_thousandths(cost)}});
  }
  return json;
}

JsonValue json_of(const ReplaySummary& run) {
  JsonValue json = {{"order", name_of(run.order)},
                    {"gpus", run.gpus},
                    {"seconds", run.seconds},
                    {"allocated_percent", to_thousandths(run.allocated_percent)},
                    {"fairness", std::round(run.fairness * 1e6) / 1e6},
                    {"evictions", run.evictions},
                    {"jobs_timed_out", run.jobs_timed_out},
                    {"jobs_ended_idle", run.jobs_ended_idle},
                    {"gpu_hours_lost", to_thousandths(run.gpu_hours_lost)},
                    {"all", json_of(run.all)}};
  for (const Waits& size : run.by_size) json["by_size"].push_back(json_of(size));
  for (const QueueSummary& queue : run.by_queue) {
    JsonValue entry = json_of(queue.waits);
    entry["gpu_hours"] = to_thousandths(queue.gpu_hours);
    entry["fair_share_received_percent"] = to_thousandths(100 * queue.share_received);
    entry["allocated_gpus"] = json_of(queue.allocated);
    json["by_queue"].push_back(std::move(entry));
  }
  if (run.rentals) json["rentals"] = json_of(*run.rentals);
  if (run.faults) json["faults"] = json_of(*run.faults);
  if (const auto& score = run.forecasts) {
    json["forecasts"] = {{"jobs", score->jobs},
                         {"guesses", score->guesses},
                         {"loss", to_thousandths(score->loss)},
                         {"baseline_loss", to_thousandths(score->baseline_loss)},
                         {"within_range_percent", to_thousandths(score->within_percent)}};
  }
  if (run.tiers) json["tiers"] = json_of(*run.tiers);
  json["timeline"] = {{"seconds", json_of(run.times)},
                      {"allocated_gpus", json_of(run.allocated)},
                      {"waiting_gpus", json_of(run.waiting)}};
  return json;
}

std::string seconds_cell(std::optional<Millis> time) {
  if (!time) return "";
  const std::int64_t whole = time->count() / 1000;
  const std::int64_t rest = time->count() % 1000;
  return rest == 0 ? std::to_string(whole) : fmt::format("{}.{:03}", whole, rest);
}

}  // namespace

std::string replay_as_table(std::span<const ReplaySummary> runs) {
  std::string text;
  for (const ReplaySummary& run : runs) text += (text.empty() ? "" : "\n") + table_of(run);
  return text;
}

std::string replay_as_json(std::span<const ReplaySummary> runs) {
  JsonValue json = {{"version", 1}, {"kind", "replay"}};
  for (const ReplaySummary& run : runs) json["runs"].push_back(json_of(run));
  return to_json_text(json) + '\n';
}

std::string replay_as_csv(std::span<const ReplaySummary> runs) {
  std::string text =
      "order,by,name,jobs,never_started,mean_wait_seconds,median_wait_seconds,p99_wait_seconds,max_"
      "wait_seconds\n";
  for (const ReplaySummary& run : runs) {
    const auto add = [&](const char* by, const Waits& waits) {
      text += fmt::format("{},{},{},{},{},{:.3f},{:.3f},{:.3f},{:.3f}\n", name_of(run.order), by,
                          csv_text(waits.name), waits.jobs, waits.never_started, waits.mean,
                          waits.median, waits.p99, waits.most);
    };
    add("all", run.all);
    for (const Waits& size : run.by_size) add("size", size);
    for (const QueueSummary& queue : run.by_queue) add("queue", queue.waits);
  }
  return text;
}

std::string replay_as_html(std::span<const ReplaySummary> runs) {
  return page_of("Kerf replay report", replay_as_table(runs), replay_as_json(runs));
}

std::string replay_placements_as_csv(const Replay& replay, const ReplayRun& run) {
  std::string text = "job,node,gpus,submit,start,end\n";
  for (const PodRun& pod : run.pods) {
    std::vector<int> indexes;
    for (const std::size_t gpu : pod.gpus) {
      indexes.push_back(node_of(replay, run, pod).gpus[gpu].index);
    }
    text += fmt::format("{},{},{},{},{},{}\n", csv_text(replay.jobs[pod.job].name),
                        pod.started ? csv_text(node_of(replay, run, pod).name) : "",
                        fmt::join(indexes, "|"), seconds_cell(pod.submitted),
                        seconds_cell(pod.started), seconds_cell(pod.ended));
  }
  return text;
}

}  // namespace kerf
