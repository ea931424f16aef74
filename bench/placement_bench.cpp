// Measures how the simulator's speed depends on the policy, the size of the cluster and the variety
// of pods.

#include <benchmark/benchmark.h>

#include "scheduler/scoring/policies/registry.h"
#include "sim/run/simulator.h"
#include "sim/trace/generator.h"

namespace kerf {
namespace {

void fill_cluster(benchmark::State& state, const std::string& policy, bool all_pods_differ) {
  Experiment experiment{.policies = {policy}, .seeds = {1}};
  experiment.nodes = generate_nodes(static_cast<std::size_t>(state.range(0)), 1);
  std::vector<Pod> pods = generate_pods(experiment.nodes, std::nullopt, 1);
  for (std::size_t i = 0; all_pods_differ && i < pods.size(); ++i) {
    pods[i].request.cpu += MilliCpu(static_cast<std::int64_t>(i % 499));
    pods[i].request.memory += Bytes(static_cast<std::int64_t>(i));
  }
  experiment.workloads = {{"generated", std::move(pods)}};

  std::int64_t arrivals = 0;
  while (state.KeepRunning()) arrivals += run_experiment(experiment, 1).front().end.arrived.pods;
  state.SetItemsProcessed(arrivals);
}

benchmark::internal::Benchmark* add(const std::string& policy, bool all_pods_differ) {
  const std::string name = policy + (all_pods_differ ? "/all_pods_differ" : "");
  return benchmark::RegisterBenchmark(name.c_str(), fill_cluster, policy, all_pods_differ)
      ->ArgName("nodes")
      ->Unit(benchmark::kMillisecond);
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  for (const std::string& policy : kerf::live_policy_names()) {
    kerf::add(policy, false)
        ->RangeMultiplier(10)
        ->Range(1000, policy == "random" ? 10'000 : 100'000);
  }
  for (const char* policy : {"kerf", "fgd"}) kerf::add(policy, true)->Arg(1000);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
