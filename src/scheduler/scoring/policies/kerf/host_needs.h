#pragma once

#include "scheduler/scoring/policies/kerf/supply_and_demand.h"
#include "scheduler/scoring/policies/kerf/tail_table.h"

namespace kerf {

// What a node has left.
struct HostRoom {
  double gpu = 0;  // In thousandths.
  double cpu = 0;
  double memory = 0;
  int idle_gpus = 0;
};

// What the expected pods need of a node besides room on a GPU. Results are in thousandths of a GPU.
class HostNeeds {
 public:
  explicit HostNeeds(const SupplyAndDemand& supply_and_demand);

  // The GPU that would be left when copies of one pod had used up the CPU, or the memory; as a mean
  // over the demand.
  double short_of_cpu(const HostRoom& room) const {
    return short_of(cpu_per_gpu_, room.cpu, room.gpu);
  }
  double short_of_memory(const HostRoom& room) const {
    return short_of(memory_per_gpu_, room.memory, room.gpu);
  }

  // The node's GPU, times the part of the one-GPU pods that no longer fit beside it.
  double out_of_reach(const HostRoom& room) const {
    return room.gpu * std::max(cpus_.above(room.cpu).weight, memories_.above(room.memory).weight);
  }

  // The idle GPUs that pods of several GPUs could take, weighted by their part of the demand. It is
  // divided by the root of the part that all such pods have, or rare ones would find no node whole.
  double kept_for_large_pods(const HostRoom& room) const {
    double kept = 0;
    for (const LargePods& pods : large_) {
      if (pods.gpus > room.idle_gpus) break;
      const double too_hungry =
          std::max(pods.cpus.above(room.cpu).weight, pods.memories.above(room.memory).weight);
      const int usable = room.idle_gpus - (room.idle_gpus % pods.gpus);
      kept += 1000.0 * usable * (pods.weight - too_hungry);
    }
    return kept;
  }

  // The GPU that this much CPU is enough for, on average; at most `most`.
  double gpu_served_by(double cpu, double most) const {
    return cpu < most * mean_cpu_per_gpu_ ? cpu / mean_cpu_per_gpu_ : most;
  }

 private:
  struct LargePods {
    int gpus = 0;
    double weight = 0;
    TailTable cpus;
    TailTable memories;
  };

  static double short_of(const TailTable& per_gpu, double host, double gpu) {
    if (gpu <= 0) return 0;
    const TailTable::Tail& hungrier = per_gpu.above(host / gpu);
    return (gpu * hungrier.weight) - (host * hungrier.weight_over_value);
  }

  double mean_cpu_per_gpu_ = 0;
  TailTable cpu_per_gpu_;
  TailTable memory_per_gpu_;
  TailTable cpus_;
  TailTable memories_;
  std::vector<LargePods> large_;  // By their number of GPUs.
};

}  // namespace kerf
