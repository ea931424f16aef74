#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// Computes for the FGD policy how much of a node's free GPU the pods of a mix could use, summed
// over those pods. A pod could use the GPUs of its models that have room for it, provided that the
// node has enough of them and enough CPU. Memory and taints are ignored, and shares of several GPUs
// count as a share of one.
//
// One-GPU pods are counted in a table by model, CPU and room, so the cost of scoring a node does
// not grow with their variety. If there are more than kMaxCpuSteps different CPU requests, they are
// rounded up to that many values.
class UsableGpu {
 public:
  static constexpr std::size_t kMaxCpuSteps = 256;

  // One node, as if it had a given amount of CPU free.
  class View {
   public:
    std::int64_t total() const { return by_single_pods_ + by_multi_pods({}); }

    // The total once `each` is taken from every one of `gpus`.
    std::int64_t total_without(GpuSet gpus, MilliGpu each) const;

   private:
    friend class UsableGpu;
    View(const UsableGpu& table, const NodeState& node, std::size_t cpu_step);

    std::int64_t by_single_pods(ModelId model, MilliGpu free) const;
    std::int64_t by_multi_pods(GpuSet no_longer_idle) const;

    const UsableGpu* table_;
    const NodeState* node_;
    std::size_t cpu_step_;
    std::int64_t by_single_pods_ = 0;
  };

  UsableGpu(const WorkloadMix& mix, const Ledger& ledger);

  View view(const NodeState& node, MilliCpu free_cpu) const;

  // The number of pods in the mix, those with no GPU included; at least 1.
  std::int64_t total_weight() const { return total_weight_; }

 private:
  // The pods that request the same number of whole GPUs, more than one, of the same models.
  struct MultiGpuPods {
    Shape shape;
    std::vector<std::int64_t> up_to_cpu_step;
  };

  void choose_steps(const WorkloadMix& mix);
  void add_multi_gpu_pods(const Shape& shape, std::size_t cpu_step, std::int64_t count);
  void accumulate();

  std::size_t cell(ModelId model, std::size_t cpu_step, std::size_t room_step) const {
    return (((model.index() * (cpu_steps_.size() + 1)) + cpu_step) * room_step_count_) + room_step;
  }

  std::int64_t total_weight_ = 0;
  // Step n stands for an amount that covers the n smallest requests.
  std::vector<MilliCpu> cpu_steps_;
  std::array<std::uint16_t, kWholeGpu.count() + 1> room_steps_{};
  std::size_t room_step_count_ = 0;
  std::vector<std::int64_t> single_pods_;  // Indexed by cell(): the one-GPU pods that fit there.
  std::vector<MultiGpuPods> multi_pods_;   // Sorted by GPU count.
};

}  // namespace kerf
