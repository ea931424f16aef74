#pragma once

#include "scheduler/scoring/policies/kerf/supply_and_demand.h"
#include "scheduler/scoring/policies/kerf/tail_table.h"

namespace kerf {

// What is free on a node.
struct HostRoom {
  double gpu = 0;  // In thousandths of a GPU.
  double cpu = 0;
  double memory = 0;
  int idle_gpus = 0;
};

// Estimates how much of a node's free GPU the expected pods could not use for lack of CPU, memory
// or enough idle GPUs. Results are in thousandths of a GPU.
class HostNeeds {
 public:
  explicit HostNeeds(const SupplyAndDemand& supply_and_demand);

  // The GPU that would be left over once copies of one pod had used up the node's CPU, or its
  // memory, averaged over the expected pods.
  double short_of_cpu(const HostRoom& room) const {
    return short_of(cpu_per_gpu_, room.cpu, room.gpu);
  }
  double short_of_memory(const HostRoom& room) const {
    return short_of(memory_per_gpu_, room.memory, room.gpu);
  }

  // The node's free GPU, multiplied by the fraction of small pods (shares and single GPUs) whose
  // CPU or memory no longer fits.
  double out_of_reach(const HostRoom& room) const {
    return room.gpu * std::max(cpus_.above(room.cpu).weight, memories_.above(room.memory).weight);
  }

  // The idle GPUs that multi-GPU pods could take, weighted by those pods' fraction of the demand.
  // The result is divided by the square root of the fraction that all such pods have, or else rare
  // ones would find no whole node.
  double kept_for_large_pods(const HostRoom& room) const {
    double kept = 0;
    for (const LargePods& pods : large_) {
      if (pods.gpus > room.idle_gpus) break;
      const double too_large =
          std::max(pods.cpus.above(room.cpu).weight, pods.memories.above(room.memory).weight);
      const int usable = room.idle_gpus - (room.idle_gpus % pods.gpus);
      kept += 1000.0 * usable * (pods.weight - too_large);
    }
    return kept;
  }

  // How much GPU this much CPU is enough for on average, capped at `most`.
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
    const TailTable::Tail& needing_more = per_gpu.above(host / gpu);
    return (gpu * needing_more.weight) - (host * needing_more.weight_over_value);
  }

  double mean_cpu_per_gpu_ = 0;
  TailTable cpu_per_gpu_;
  TailTable memory_per_gpu_;
  TailTable cpus_;
  TailTable memories_;
  std::vector<LargePods> large_;  // Sorted by the number of GPUs.
};

}  // namespace kerf
