#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "scheduler/framework/options.h"
#include "support/fault_simulation/cluster_state.h"

namespace kerf::test {

// What can happen to a simulated cluster. A change that names a missing node or job does nothing,
// so any of a scenario's steps can be left out.
namespace change {

struct AddNode {
  std::string node;
  int gpus = 4;
  std::string zone = "east";
  bool has_mig = false;
};

// Deletes the Node or creates it again. The machine and its pods run on meanwhile.
struct SetNodePresent {
  std::string node;
  bool is_there = false;
};

struct SetGpu {
  std::string node;
  int gpu = 0;
  GpuHealth health = GpuHealth::kVanished;
};

struct SetCores {
  std::string node;
  int cores = 0;
};

// The node's agent measures that this much CPU is free for batch pods.
struct Measure {
  std::string node;
  int batch_cpu = 0;
};

struct AddQueue {
  std::string queue;
  StoredQueue amounts;
};

struct SetBudget {
  int at_a_time = 0;
};

// Creates reservations, foreign pods, or a controller that keeps this many pods. A service replaces
// a pod as soon as it begins to terminate, and a Job once it has gone.
struct Submit {
  std::string job;
  PodSpec spec;
  int pods = 1;
  int grace_seconds = 2;  // How long an evicted pod takes to terminate.
};

struct Delete {
  std::string job;
};

// One of the job's running pods dies.
struct KillPod {
  std::string job;
};

// Moves one of the job's pods as `kerf defrag` does: reserves room on the node, then evicts the
// pod.
struct Migrate {
  std::string job;
  std::string node;
};

// The job's running pods report a checkpoint.
struct Checkpoint {
  std::string job;
};
// The job's running pods stop or start to use their GPUs.
struct SetIdle {
  std::string job;
  bool is_idle = true;
};
// Replaces the node's maintenance window.
struct Maintain {
  std::string node;
  int in_seconds = 0;
  int for_seconds = 0;
};
struct StopLeader {
  bool kill = false;
};

// The API server cannot be reached for a while. It has no effect on a network without faults.
struct Outage {
  int seconds = 0;
};

// The network's faults stop for good, and the cluster has to come to rest. Every scenario ends with
// this change, whether or not it lists it.
struct Settle {};

}  // namespace change

using Change = std::variant<change::AddNode, change::SetNodePresent, change::SetGpu,
                            change::SetCores, change::Measure, change::AddQueue, change::SetBudget,
                            change::Submit, change::Delete, change::KillPod, change::Migrate,
                            change::StopLeader, change::Outage, change::Settle, change::Checkpoint,
                            change::SetIdle, change::Maintain>;

// All that decides one run of a World.
struct Scenario {
  struct Step {
    Millis delay;  // After the previous step.
    Change change;
  };

  std::vector<Step> steps;
  std::uint64_t seed = 1;  // For the nodes' lags, the replicas' policies and the network's faults.
  bool has_network_faults = false;
  bool has_standby = false;
  // Pods are not retried periodically, which would hide that an event failed to requeue one.
  EngineOptions options{.refresh_after = std::nullopt, .keep_room_after = std::nullopt};
  // For how long nothing must happen to any pod before the cluster is taken to be at rest.
  Millis quiet_time{20'000};
};

// Each seed draws its own selection of features and faults, from a few to all. Rare meetings of
// features are likelier that way than if every seed had them all.
Scenario ScenarioOf(std::uint64_t seed);

}  // namespace kerf::test
