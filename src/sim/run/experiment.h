#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/cluster_object.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/workload_mix.h"
#include "sim/run/ceiling.h"

namespace kerf {

struct Workload {
  std::string name;
  std::vector<Pod> pods;
  // Set by Experiment::find_ceilings(), and the first only if the load reaches 100%.
  std::optional<Ceilings> ceilings_at_full_load;
  std::optional<Ceilings> ceilings_at_end;
};

// A grid of runs on one cluster: every workload, under every policy, with every seed.
struct Experiment {
  static constexpr std::size_t kMaxRuns = 100'000;

  std::vector<Node> nodes;
  std::vector<ClusterObject> objects;
  std::vector<Workload> workloads;
  std::vector<std::string> policies;
  std::vector<std::uint64_t> seeds;

  bool shuffle = false;
  // The GPU demand to stop at, in millionths of the cluster's. Without it each pod arrives once.
  std::optional<std::int64_t> load_ppm;
  // What policies are told to expect. Without it, `kerf` learns and the rest get the workload's.
  std::optional<WorkloadMix> mix;

  // Of the runs, counted from 0, this takes those that leave `shard` when divided by `shards`.
  std::size_t shard = 0;
  std::size_t shards = 1;

  bool keep_outcomes = false;
  bool keep_pictures = false;  // For the first seed of each workload and policy.

  std::size_t runs_in_shard() const;
  MilliGpu capacity() const;
  std::optional<MilliGpu> target_demand() const;

  void find_ceilings();

  // Refuses a load that cannot be reached, or only after too many pods, and too large a grid.
  Result<> check() const;
};

}  // namespace kerf
