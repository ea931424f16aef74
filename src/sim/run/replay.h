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
#include "model/node_fault.h"
#include "model/refusal.h"
#include "model/timed_job.h"
#include "scheduler/engine.h"
#include "sim/run/stall_detector.h"

namespace kerf {

// The input of `kerf replay`: a trace of timed jobs, a cluster, and the settings with which the
// trace is run on a simulated clock.
struct Replay {
  enum class Order : std::uint8_t { kKerf, kFifo };

  std::vector<Node> nodes;
  std::vector<ClusterObject> objects;
  std::vector<Pod> reservations;
  std::vector<TimedJob> jobs;
  EngineOptions engine;
  bool tells_durations = false;  // Whether the engine is told how long each pod will run.
  Millis grace;                  // The time from an eviction to the pod's exit.
  // The interval between a pod's checkpoints. Without them, an evicted pod starts from the
  // beginning.
  std::optional<Millis> checkpoints;
  StallLimit stall_limit;
  std::vector<NodeFault> faults;
  bool tells_checkpoints = false;  // Whether the engine is told of each checkpoint.
  // The notice that each pod asks for, if it does not say. A pod that asks for notice saves a
  // checkpoint when it is evicted, provided that it saves any.
  Millis notice;
};

// One submission of one pod. A pod that is evicted, or whose node fails, is submitted again, and
// gets another PodRun.
struct PodRun {
  std::uint32_t job = 0;  // A position in Replay::jobs.
  std::uint32_t pod = 0;  // A position in the job's pods.
  Millis submitted;
  std::optional<Millis> started;
  std::optional<Millis> ended;
  std::uint32_t node = 0;  // A position in Replay::nodes, followed by ReplayRun::rentals.
  GpuSet gpus;
  bool was_evicted = false;
  Millis lost;     // The running time that evictions and faults have wasted.
  Millis stalled;  // The time for which it held its GPUs, while its job waited to be whole again.
  bool has_timed_out = false;  // It was ended by its time limit, and is not submitted again.
  bool was_idle = false;       // It was evicted for being idle, and is not submitted again either.
};

// A job that a fault has sent back to its last checkpoint.
struct Restart {
  Millis failed;
  std::optional<Millis> resumed;
};

// A node that was rented during a replay.
struct Rental {
  Node node;
  std::string group;
  std::int64_t price = 0;  // For an hour, in thousandths.
  Millis from;             // It is paid for while it boots, too.
  std::optional<Millis> until;
};

// What happened in one replay.
struct ReplayRun {
  Replay::Order order = Replay::Order::kKerf;
  std::vector<PodRun> pods;  // In the order of submission.
  Millis end;
  std::map<std::uint32_t, std::string> why_never;  // By job: why it still waits at the end.
  std::size_t node_failures = 0;
  std::vector<Restart> restarts;
  std::optional<std::vector<Rental>> rentals;  // Absent unless the replay had a ReplayCloud.
  std::size_t failed_scale_ups = 0;
};

// One step of the engine. A pod's id is its position in `pods`, and any other id is a
// reservation's.
struct ReplayStep {
  Millis now;
  std::span<const Event> events;
  std::span<const Action> actions;
  std::span<const PodRun> pods;
  const Engine* engine = nullptr;
};

// The pod of a Bind that the engine has just returned, as an API server would show it afterwards.
BoundPod as_bound(const action::Bind& bind, const Engine& engine, Millis now);

class ReplayObserver {
 public:
  ReplayObserver() = default;
  ReplayObserver(const ReplayObserver&) = delete;
  ReplayObserver& operator=(const ReplayObserver&) = delete;
  virtual ~ReplayObserver() = default;

  virtual void on_step(const ReplayStep& step) = 0;
};

// Adds nodes to the cluster of a replay, and removes them.
class ReplayCloud : public ReplayObserver {
 public:
  // A running pod that is to be evicted, and to start again on `node`.
  struct Move {
    PodId pod;
    std::string node;
  };

  // When act() next has something to do.
  virtual std::optional<Millis> next_time() const = 0;
  // Whether a stock-out is still to end, so that a job may rightly go on waiting.
  virtual bool expects_more_stock() const = 0;
  // Appends what has happened by now to `events`, which is empty. It leaves the engine as it was.
  virtual std::vector<Move> act(Millis now, Engine& engine, std::vector<Event>& events) = 0;
  virtual const std::vector<Rental>& rentals() const = 0;
  // The position in rentals() of a node that exists, unless it is one of Replay::nodes.
  virtual std::optional<std::size_t> find_rental(const std::string& node) const = 0;
  virtual std::size_t failures() const = 0;
};

// REQUIRES: the pod has started.
const Node& node_of(const Replay& replay, const ReplayRun& run, const PodRun& pod);

// Drives an Engine through the trace. Under kFifo nothing is preempted, and no job starts before
// one that was submitted earlier, unless that one can never start. `observe` is called from time to
// time with the fraction done. Fails if the replay makes no progress; see StallDetector.
Result<ReplayRun> run_replay(const Replay& replay, Replay::Order order,
                             const std::function<void(double)>& observe = {},
                             ReplayObserver* observer = nullptr, ReplayCloud* cloud = nullptr);

}  // namespace kerf
