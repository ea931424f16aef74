#include "kerf/experiment_flags.h"

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/file.h"
#include "base/text.h"
#include "kerf/console.h"
#include "sim/report/report.h"
#include "sim/run/claims.h"
#include "sim/run/simulator.h"
#include "sim/trace/generator.h"
#include "sim/trace/input_files.h"

namespace kerf {
namespace {

Result<std::int64_t> parse_load_ppm(const std::string& text) {
  const auto number = Decimal::parse(text);
  const auto ppm = number && !number->is_negative() ? number->scaled(6) : std::nullopt;
  if (ppm && ppm->magnitude > 0 && ppm->magnitude <= 50'000'000) return ppm->magnitude;
  return bad_input("--load is {}, but it takes a number above 0 and up to 50: 1.3 means 130%.",
                   in_quotes(text));
}

// Returns the file's name without its folder and extension, or the whole path if that name is not
// unique among `all`.
std::string workload_name(const std::string& path, std::span<const std::string> all) {
  const auto stem = [](const std::string& file) { return std::filesystem::path(file).stem(); };
  return std::ranges::count(all, stem(path), stem) == 1 ? stem(path).string() : path;
}

Result<> read_files(const ExperimentFlags& flags, Experiment& experiment, InputExtras& extras) {
  Warnings& warnings = extras.warnings;
  if (flags.nodes.empty() || flags.pods.empty()) return bad_input("give both --nodes and --pods.");
  experiment.nodes = KERF_TRY(read_nodes(flags.nodes, extras));
  for (const std::string& path : flags.pods) {
    if (std::ranges::count(flags.pods, path) > 1) return bad_input("--pods names {} twice.", path);
    std::vector<Pod> pods = KERF_TRY(read_pods(path, extras));
    warn_of_absent_models(path, pods, experiment.nodes, warnings);
    warn_of_held_pods(path, pods, extras);
    experiment.workloads.push_back({workload_name(path, flags.pods), std::move(pods)});
  }
  for (Workload& workload : experiment.workloads) {
    std::vector<Pod*> pods;
    for (Pod& pod : workload.pods) {
      if (!pod.constraints->resource_claims.empty()) pods.push_back(&pod);
    }
    std::ranges::move(add_dra_gpus(experiment.nodes, extras.objects, pods),
                      std::back_inserter(warnings));
  }
  if (experiment.capacity() == MilliGpu()) {
    warnings.push_back(flags.nodes + ": no node has a healthy GPU.");
  }
  return {};
}

void use_generated_cluster(Experiment& experiment) {
  experiment.nodes = generate_nodes(kDefaultGeneratedNodes, 1);
  experiment.workloads = {{"generated", generate_pods(experiment.nodes, std::nullopt, 1)}};
  experiment.shuffle = true;
  experiment.load_ppm = 1'300'000;
}

std::vector<RunResult> run_with_progress(const Experiment& experiment, unsigned threads,
                                         const std::string& progress) {
  ProgressBar bar(progress);
  return run_experiment(experiment, threads, [&bar](double fraction) { bar.show(fraction); });
}

}  // namespace

void ExperimentFlags::declare(Flags& flags) {
  flags.group("Input");
  flags.text("--nodes", "FILE", nodes,
             "The cluster's nodes, as CSV in the format of the openb trace or as Node manifests in "
             "YAML or JSON.");
  flags.text("--mix", "FILE", mix,
             "A list of pods that the policy should expect as the typical workload. By default, "
             "the policy `kerf` learns this from the pods that arrive, and `fgd` is given the "
             "whole workload.");
  flags.toggle("--shuffle", shuffle,
               "Shuffle the pods and the nodes, in an order that the seed decides.");
  flags.text("--load", "X", load,
             "Stop when the pods have requested X times the cluster's GPUs, so that 1.3 means "
             "130%. If the list ends before that, draw more pods from it at random. By default, "
             "each pod arrives once.");
  declare_output_flag(flags, output);
  flags.text("--placements", "FILE", placements,
             "Write each pod's node and GPUs to this CSV file. There must be exactly one run.");
  flags.text("--curves", "FILE", curves,
             "Write allocation and fragmentation at each percent of load to this CSV file.");
  flags.text("--report", "FILE.html", report,
             "Write an HTML report with plots and a map of the GPUs.");
  declare_progress_flag(flags, progress);
}

Result<> ExperimentFlags::read_into(Experiment& experiment) const {
  std::vector<std::string> inputs = pods;
  inputs.insert(inputs.end(), {nodes, mix});
  KERF_TRY(check_outputs({placements, curves, report}, std::move(inputs)));
  InputExtras extras;
  experiment.shuffle = shuffle;
  if (nodes.empty() && pods.empty()) {
    use_generated_cluster(experiment);
  } else {
    KERF_TRY(read_files(*this, experiment, extras));
    experiment.objects = std::move(extras.objects);
  }
  if (!load.empty()) experiment.load_ppm = KERF_TRY(parse_load_ppm(load));
  if (!mix.empty()) {
    const std::vector<Pod> expected = KERF_TRY(read_pods(mix, extras));
    warn_of_absent_models(mix, expected, experiment.nodes, extras.warnings);
    experiment.mix = mix_of(expected);
  }
  experiment.keep_outcomes = !placements.empty();
  experiment.keep_gpu_maps = !report.empty();
  print_warnings(extras.warnings);
  return {};
}

Result<> ExperimentFlags::run_and_write(const Experiment& experiment, unsigned threads) const {
  KERF_TRY(experiment.check());
  if (!placements.empty() && experiment.runs_in_shard() != 1) {
    return bad_input("--placements needs exactly one run, not {}.", experiment.runs_in_shard());
  }
  const Millis started = steady_now();
  const std::vector<RunResult> runs = run_with_progress(experiment, threads, progress);
  const double seconds = seconds_since(started);

  std::vector<OutputFile> files;
  if (!placements.empty()) {
    files.push_back({placements, placements_as_csv(experiment, runs.front())});
  }
  if (!curves.empty()) files.push_back({curves, curves_as_csv(experiment, runs)});
  if (!report.empty()) files.push_back({report, results_as_html(experiment, runs)});
  KERF_TRY(write_files(files));
  const auto format = output == "json"  ? results_as_json
                      : output == "csv" ? results_as_csv
                                        : results_as_table;
  KERF_TRY(write_to_stdout(format(experiment, runs)));

  std::size_t arrivals = 0;
  for (const RunResult& run : runs) arrivals += static_cast<std::size_t>(run.end.arrived.pods);
  print_note(fmt::format("Simulated {} in {} in {:.3f} s.", count_of(arrivals, "arrival"),
                         count_of(runs.size(), "run"), seconds));
  for (const OutputFile& file : files) print_note("Wrote " + file.path);
  return {};
}

}  // namespace kerf
