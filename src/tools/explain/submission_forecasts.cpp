#include "tools/explain/submission_forecasts.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/parallel.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "model/gpu_kind.h"
#include "model/gpu_name.h"
#include "scheduler/filters/node_rules.h"
#include "tools/explain/jobs.h"
#include "tools/explain/knobs.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxOtherModels = 3;

// The same workload with one thing changed.
struct Variant {
  std::string change;
  std::vector<Pod> pods;
};

Variant with_each_pod(std::string change, std::vector<Pod> pods,
                      const std::function<void(Pod&)>& edit) {
  std::ranges::for_each(pods, edit);
  return {std::move(change), std::move(pods)};
}

void add_smaller_variants(const std::vector<Pod>& pods, std::vector<Variant>& variants) {
  const auto gpus_of_pod = [](const Pod& pod) { return pod.request.gpu.count; };
  const int most = gpus_of_pod(*std::ranges::max_element(pods, {}, gpus_of_pod));
  if (most > 1 && pods.front().constraints->resource_claims.empty()) {
    variants.push_back(with_each_pod(
        fmt::format("Ask for {} in each pod instead of {}",
                    count_of(static_cast<std::size_t>(most / 2), "GPU"), most),
        pods,
        [most](Pod& pod) { pod.request.gpu.count = std::min(pod.request.gpu.count, most / 2); }));
  }
  if (pods.size() < 2 || pods.front().constraints->scheduling->gang.empty()) return;
  const std::size_t half = pods.size() / 2;
  variants.push_back(with_each_pod(
      fmt::format("Run {} instead of {}", count_of(half, "pod"), pods.size()),
      {pods.begin(), pods.begin() + static_cast<std::ptrdiff_t>(half)}, [half](Pod& pod) {
        edit_scheduling(pod.constraints, [half](SchedulingPolicy& scheduling) {
          GangSpec spec = *scheduling.gang_spec;
          spec.minimum = static_cast<int>(half);
          scheduling.gang_spec = Shared(std::move(spec));
        });
      }));
}

bool is_of_a_product(const Requirement& requirement) {
  return requirement.key == names::kProductLabel || requirement.key == names::kAmdProductLabel;
}

// Offers the models of which the cluster has the most GPUs, if the workload asks for a model.
void add_model_variants(const Snapshot& cluster, const std::vector<Pod>& pods,
                        std::vector<Variant>& variants) {
  const auto picky = std::ranges::find_if(pods, [](const Pod& pod) {
    return !pod.request.models.empty() || pod.request.pool.is_model() ||
           std::ranges::any_of(pod.constraints->affinity->node_selector.requirements,
                               is_of_a_product);
  });
  if (picky == pods.end()) return;
  std::map<std::string, int> counts;
  for (const Node& node : cluster.nodes) {
    const bool is_selected = selects_node(*picky->constraints->affinity, node);
    for (const Gpu& gpu : node.gpus) {
      if (gpu.healthy && (!is_selected || !GpuKind::of(gpu).suits(picky->request))) {
        ++counts[model_name(gpu)];
      }
    }
  }
  std::vector<std::pair<std::string, int>> models(counts.begin(), counts.end());
  std::ranges::stable_sort(models, std::greater(), &std::pair<std::string, int>::second);
  models.resize(std::min(models.size(), kMaxOtherModels));
  for (const auto& [model, count] : models) {
    variants.push_back(with_each_pod("Ask for the model " + model, pods, [&name = model](Pod& pod) {
      if (pod.request.gpu.is_none()) return;
      edit_shared(pod.constraints, [](PodConstraints& constraints) {
        edit_shared(constraints.affinity, [](Affinity& affinity) {
          std::erase_if(affinity.node_selector.requirements, is_of_a_product);
        });
      });
      pod.request.models.clear();
      if (pod.request.pool.is_model()) pod.request.pool = pod.request.pool.of_any_model();
      pod.request = pod.request.only_on({name});
    }));
  }
}

// A job that declares a short run time may use the room that backfill keeps for another.
void add_run_time_variants(const std::vector<Pod>& pods, std::vector<Variant>& variants) {
  const std::optional<Millis> declared = pods.front().constraints->scheduling->run_time;
  for (const auto& [text, minutes] : {std::pair("4h", 240), {"1h", 60}, {"15m", 15}}) {
    const Millis run_time = Millis(60'000) * minutes;
    if (declared && *declared <= run_time) continue;
    variants.push_back(with_each_pod(
        fmt::format("Declare kerf.dev/run-time: {}", text), pods, [run_time](Pod& pod) {
          edit_scheduling(pod.constraints, [run_time](SchedulingPolicy& scheduling) {
            scheduling.run_time = run_time;
          });
        }));
  }
}

// The cluster with `pods` submitted just now. They become its last waiting pods.
Snapshot with_submitted(Snapshot cluster, std::span<const Pod> pods) {
  for (Pod pod : pods) {
    pod.created = cluster.taken_at;
    cluster.waiting.push_back(std::move(pod));
  }
  return cluster;
}

std::optional<JobForecast> forecast_if_submitted(const Snapshot& cluster,
                                                 std::span<const Pod> pods) {
  std::vector<PodId> ids;
  while (ids.size() < pods.size()) {
    ids.emplace_back(cluster.running.size() + cluster.waiting.size() + ids.size());
  }
  const Forecasts forecasts(with_submitted(cluster, pods));
  const JobForecast* first = first_start_among(forecasts, ids);
  return first != nullptr ? std::optional(*first) : std::nullopt;
}

void add_row(CommandOutput::Table& table, std::string name, const JobForecast* forecast) {
  std::vector<Cell>& row = table.rows.emplace_back(
      std::vector<Cell>{std::move(name), forecast != nullptr ? Cell(in_brief(*forecast)) : Cell()});
  append(row, forecast_cells(forecast));
}

CommandOutput::Table& add_forecast_table(CommandOutput& output, std::string key, std::string title,
                                         std::string first_column) {
  CommandOutput::Table& table =
      output.add_table(std::move(key), std::move(title), {std::move(first_column), "start"});
  append(table.columns, forecast_columns());
  table.columns_only_for_programs = forecast_columns().size();
  return table;
}

void add_sooner(const Snapshot& cluster, const std::vector<Pod>& pods, const JobForecast* as_it_is,
                CommandOutput::Table& table) {
  std::vector<Variant> variants;
  add_smaller_variants(pods, variants);
  add_model_variants(cluster, pods, variants);
  const std::size_t first_run_time = variants.size();
  add_run_time_variants(pods, variants);
  std::vector<std::optional<JobForecast>> forecasts(variants.size());
  parallel_for(variants.size(), 2, [&](std::size_t i) {
    forecasts[i] = forecast_if_submitted(cluster, variants[i].pods);
  });
  const std::optional<WaitRange> own = as_it_is != nullptr ? as_it_is->range : std::nullopt;
  // The simulated waits are compared, because variants may be calibrated in different classes.
  std::optional<Millis> to_beat = own ? std::optional(as_it_is->estimate.simulated) : std::nullopt;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const std::optional<JobForecast>& forecast = forecasts[i];
    if (!forecast || !forecast->range || (own && forecast->range->p50 >= own->p50) ||
        (to_beat && forecast->estimate.simulated * 10 >= *to_beat * 9)) {
      continue;
    }
    add_row(table, variants[i].change, &*forecast);
    // A shorter run time is worth naming only if it gains more than the longer one.
    if (i >= first_run_time) to_beat = forecast->estimate.simulated;
  }
}

}  // namespace

void add_submission_forecasts(const Snapshot& cluster, std::span<const Pod> submitted,
                              CommandOutput& output) {
  const Snapshot after = with_submitted(cluster, submitted);
  const std::size_t first_id = cluster.running.size() + cluster.waiting.size();
  const Forecasts forecasts(after);
  CommandOutput::Table& starts =
      add_forecast_table(output, "forecasts", "When it would start", "workload");
  CommandOutput::Table& sooner = add_forecast_table(output, "sooner", "", "change");
  for (WorkloadPods& workload : workloads_in(DryRun(after))) {
    std::erase_if(workload.waiting, [first_id](PodId id) { return id.index() < first_id; });
    if (workload.waiting.empty()) continue;
    const JobForecast* forecast = first_start_among(forecasts, workload.waiting);
    const std::string name = namespaced_name(workload.name_space, workload.name);
    add_row(starts, name, forecast);
    if (!sooner.title.empty() ||
        (forecast != nullptr && forecast->outcome == JobForecast::Outcome::kStartsNow)) {
      continue;
    }
    sooner.title = fmt::format("What would start {} sooner", printable(name));
    std::vector<Pod> own;
    std::vector<Pod> others;
    for (std::size_t i = 0; i < submitted.size(); ++i) {
      (std::ranges::binary_search(workload.waiting, PodId(first_id + i)) ? own : others)
          .push_back(submitted[i]);
    }
    add_sooner(with_submitted(cluster, others), own, forecast, sooner);
  }
}

}  // namespace kerf
