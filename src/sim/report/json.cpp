#include <cmath>

#include "base/json_output.h"
#include "sim/report/page_data.h"
#include "sim/report/report.h"
#include "sim/run/summary.h"

namespace kerf {
namespace {

JsonValue to_value(double figure) { return std::round(figure * 1e4) / 1e4; }

JsonValue to_value(const Spread& spread) {
  return {{"mean", to_value(spread.mean)}, {"deviation", to_value(spread.deviation)}};
}

JsonValue to_value(const CurvePoint& sample) {
  JsonValue value = {{"load_percent", to_value(sample.load)},
                     {"allocated_percent", to_value(sample.allocated)}};
  for (std::size_t cause = 0; cause < kCauses; ++cause) {
    value[std::string(kCauseNames[cause]) + "_percent"] = to_value(sample.fragmented[cause]);
  }
  return value;
}

// Returns an object with one list for each figure, which is the form that plots need.
JsonValue to_value(const std::vector<CurvePoint>& curve) {
  JsonValue lists = JsonValue::object();
  for (const CurvePoint& sample : curve) {
    const JsonValue point = to_value(sample);
    for (const auto& figure : point.items()) lists[figure.key()].push_back(figure.value());
  }
  return lists;
}

JsonValue demand_fields(const Demand& arrived, const Demand& refused) {
  return {{"pods_arrived", arrived.pods},
          {"pods_refused", refused.pods},
          {"milli_gpu_arrived", arrived.gpu.count()},
          {"milli_gpu_refused", refused.gpu.count()}};
}

JsonValue to_value(const Checkpoint& checkpoint) {
  JsonValue value = to_value(checkpoint.sample);
  value.update(demand_fields(checkpoint.arrived, checkpoint.refused));
  for (std::size_t kind = 0; kind < kReasonKindNames.size(); ++kind) {
    value["pods_refused_by_reason"][std::string(kReasonKindNames[kind])] =
        checkpoint.refused_pods_by_reason[kind];
  }
  for (std::size_t size = 0; size < kPodSizes; ++size) {
    value["by_size"][std::string(kPodSizeNames[size])] =
        demand_fields(checkpoint.arrived_by_size[size], checkpoint.refused_by_size[size]);
  }
  return value;
}

JsonValue to_value(const Ceilings& ceilings) {
  return {{"oracle_percent", to_value(ceilings.oracle)},
          {"in_order_percent", to_value(ceilings.in_order)}};
}

template <typename T>
JsonValue to_value(const std::optional<T>& optional) {
  return optional ? to_value(*optional) : JsonValue();
}

JsonValue run_fields(const Experiment& experiment, const RunResult& run) {
  return {{"workload", experiment.workloads[run.workload].name},
          {"policy", run.policy},
          {"seed", run.seed},
          {"first_refusal_load_percent", to_value(run.first_refusal_load)},
          {"at_100", to_value(run.at_full_load)},
          {"end", to_value(run.end)},
          {"curve", to_value(run.curve)}};
}

JsonValue summary_fields(const Experiment& experiment, const Summary& summary) {
  JsonValue value = {{"workload", experiment.workloads[summary.workload()].name},
                     {"policy", summary.policy()},
                     {"runs", summary.runs.size()},
                     {"allocated_at_100_percent", to_value(summary.allocated_at_full_load)},
                     {"allocated_percent", to_value(summary.allocated_at_end)},
                     {"first_refusal_load_percent", to_value(summary.first_refusal_load)},
                     {"end", to_value(summary.end)}};
  for (std::size_t size = 0; size < kPodSizes; ++size) {
    value["refused_percent_by_size"][std::string(kPodSizeNames[size])] =
        to_value(summary.refused_by_size[size]);
  }
  return value;
}

JsonValue setup_fields(const Experiment& experiment) {
  const auto& load = experiment.load_ppm;
  JsonValue ceilings = JsonValue::array();
  for (const Workload& workload : experiment.workloads) {
    if (!workload.ceilings_at_end) continue;
    ceilings.push_back({{"workload", workload.name},
                        {"at_100", to_value(workload.ceilings_at_full_load)},
                        {"end", to_value(workload.ceilings_at_end)}});
  }
  return {{"version", 1},
          {"nodes", experiment.nodes.size()},
          {"gpus", experiment.capacity().count() / kWholeGpu.count()},
          {"shuffle", experiment.shuffle},
          {"load", load ? JsonValue(static_cast<double>(*load) / 1e6) : JsonValue()},
          {"shard", {{"index", experiment.shard}, {"count", experiment.shards}}},
          {"ceilings", ceilings}};
}

JsonValue mapped_node_fields(const Node& node) {
  JsonValue value = {{"name", node.name},
                     {"cpu_milli", node.cpu.count()},
                     {"memory_mib", node.memory.count() / kMebibyte.count()},
                     {"gpus", JsonValue::array()}};
  for (const Gpu& gpu : node.gpus) {
    value["gpus"].push_back(
        {{"index", gpu.index}, {"model", gpu.product}, {"healthy", gpu.healthy}});
  }
  return value;
}

// A node is [free CPU, free MiB, the free part of each GPU, causes]. `causes` has a letter for each
// GPU: the first of its cause's name, or "u" for usable.
JsonValue gpu_map_fields(const RunResult& run) {
  JsonValue nodes = JsonValue::array();
  for (const NodeGpuMap& node : run.gpu_map) {
    JsonValue free = JsonValue::array();
    std::string causes;
    for (const MilliGpu milli : node.free_gpu) free.push_back(milli.count());
    for (const auto& cause : node.causes) {
      causes += cause ? kCauseNames[static_cast<std::size_t>(*cause)].front() : 'u';
    }
    nodes.push_back(
        {node.free_cpu.count(), node.free_memory.count() / kMebibyte.count(), free, causes});
  }
  return {{"seed", std::to_string(run.seed)}, {"nodes", nodes}};
}

}  // namespace

std::string results_as_json(const Experiment& experiment, std::span<const RunResult> runs) {
  JsonValue root = setup_fields(experiment);
  root["summaries"] = JsonValue::array();
  root["runs"] = JsonValue::array();
  for (const Summary& summary : summarise(runs)) {
    root["summaries"].push_back(summary_fields(experiment, summary));
  }
  for (const RunResult& run : runs) root["runs"].push_back(run_fields(experiment, run));
  return to_json_text(root) + '\n';
}

std::string page_data(const Experiment& experiment, std::span<const RunResult> runs) {
  JsonValue summaries = JsonValue::array();
  for (Summary& summary : summarise(runs)) {
    if (summary.end.load >= summary.curve.back().load + 0.1) summary.curve.push_back(summary.end);
    JsonValue value = summary_fields(experiment, summary);
    value["curve"] = to_value(summary.curve);
    value["picture"] = gpu_map_fields(summary.runs.front());
    summaries.push_back(std::move(value));
  }
  JsonValue nodes = JsonValue::array();
  if (!runs.empty()) {
    for (const NodeGpuMap& node : runs.front().gpu_map) {
      nodes.push_back(mapped_node_fields(experiment.nodes[node.node]));
    }
  }
  JsonValue root = setup_fields(experiment);
  root["summaries"] = std::move(summaries);
  root["pictured_nodes"] = std::move(nodes);
  return to_json_text(root);
}

}  // namespace kerf
