#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/cluster_object.h"
#include "model/refusal.h"
#include "model/timed_job.h"
#include "scheduler/framework/options.h"
#include "scheduler/ledger/node_state.h"

namespace kerf {

// A trace, a cluster, and how to run the one on the other with a clock.
struct Replay {
  enum class Order : std::uint8_t { kKerf, kFifo };

  std::vector<Node> nodes;
  std::vector<ClusterObject> objects;
  std::vector<Pod> reservations;
  std::vector<TimedJob> jobs;
  EngineOptions engine;
  bool tells_durations = false;
  Millis grace;                       // From an eviction to the pod's end.
  std::optional<Millis> checkpoints;  // Without them, an evicted pod starts all over.
};

// Makes each job that is larger than any node a gang: of pods that fill the largest node that it
// accepts, and one for the rest. Fails if that makes too many pods.
Result<> split_large_jobs(std::vector<TimedJob>& jobs, std::span<const Node> nodes);

// One time that one pod was submitted.
struct PodRun {
  std::uint32_t job = 0;
  std::uint32_t pod = 0;  // Among its job's.
  Millis submitted;
  std::optional<Millis> started;
  std::optional<Millis> ended;
  std::uint32_t node = 0;  // A position in the list.
  GpuSet gpus;
  bool was_evicted = false;
  Millis lost;  // Of its running time.
};

struct ReplayRun {
  Replay::Order order = Replay::Order::kKerf;
  std::vector<PodRun> pods;  // In the order of submission.
  Millis end;
  std::map<std::uint32_t, std::string> why_never;  // By job: why it had not started in the end.
};

// Under kFifo no job starts before one that was submitted earlier, unless that one never can, and
// nothing is preempted. `observe` is told the fraction done.
ReplayRun run_replay(const Replay& replay, Replay::Order order,
                     const std::function<void(double)>& observe = {});

}  // namespace kerf
