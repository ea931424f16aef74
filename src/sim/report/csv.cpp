#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "sim/report/report.h"

namespace kerf {
namespace {

std::string cell(std::optional<double> value) { return value ? fmt::format("{:.4f}", *value) : ""; }

std::string run_cells(const Experiment& experiment, const RunResult& run) {
  return fmt::format("{},{},{}", csv_text(experiment.workloads[run.workload].name), run.policy,
                     run.seed);
}

std::string sample_headings() {
  return fmt::format("load_percent,allocated_percent,{}_percent",
                     fmt::join(kCauseNames, "_percent,"));
}

std::string sample_cells(const CurvePoint& sample) {
  return fmt::format("{:.4f},{:.4f},{:.4f}", sample.load, sample.allocated,
                     fmt::join(sample.fragmented, ","));
}

}  // namespace

std::string results_as_csv(const Experiment& experiment, std::span<const RunResult> runs) {
  std::string csv = fmt::format(
      "workload,policy,seed,{},allocated_at_100_percent,first_refusal_load_percent,pods_arrived,"
      "pods_refused,pods_refused_{}",
      sample_headings(), fmt::join(kReasonKindNames, ",pods_refused_"));
  for (const std::string_view size : kPodSizeNames) {
    csv += fmt::format(
        ",{0}_pods_arrived,{0}_pods_refused,{0}_milli_gpu_arrived,{0}_milli_gpu_refused", size);
  }
  csv += '\n';
  for (const RunResult& run : runs) {
    const Checkpoint& end = run.end;
    csv += fmt::format("{},{},{},{},{},{},{}", run_cells(experiment, run), sample_cells(end.sample),
                       run.at_full_load ? cell(run.at_full_load->sample.allocated) : "",
                       cell(run.first_refusal_load), end.arrived.pods, end.refused.pods,
                       fmt::join(end.refused_pods_by_reason, ","));
    for (std::size_t size = 0; size < kPodSizes; ++size) {
      const Demand& arrived = end.arrived_by_size[size];
      const Demand& refused = end.refused_by_size[size];
      csv += fmt::format(",{},{},{},{}", arrived.pods, refused.pods, arrived.gpu.count(),
                         refused.gpu.count());
    }
    csv += '\n';
  }
  return csv;
}

std::string curves_as_csv(const Experiment& experiment, std::span<const RunResult> runs) {
  std::string csv = fmt::format("workload,policy,seed,{}\n", sample_headings());
  for (const RunResult& run : runs) {
    const std::string start = run_cells(experiment, run);
    for (const CurvePoint& point : run.curve) {
      csv += fmt::format("{},{}\n", start, sample_cells(point));
    }
  }
  return csv;
}

std::string placements_as_csv(const Experiment& experiment, const RunResult& run) {
  const std::vector<Pod>& pods = experiment.workloads[run.workload].pods;
  std::string csv = "pod,node,gpus\n";
  for (const ArrivalOutcome& outcome : run.outcomes) {
    std::string node_name;
    std::vector<int> indexes;
    if (outcome.node) {
      const Node& node = experiment.nodes[*outcome.node];
      node_name = csv_text(node.name);
      for (const std::size_t gpu : outcome.gpus) indexes.push_back(node.gpus[gpu].index);
    }
    csv += fmt::format("{},{},{}\n", csv_text(pods[outcome.pod].name), node_name,
                       fmt::join(indexes, "|"));
  }
  return csv;
}

}  // namespace kerf
