#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "model/gpu_set.h"
#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// A node, and the GPUs on it for a pod's first GPU part.
struct Placement {
  NodeId node;
  GpuSet gpus;

  bool operator==(const Placement&) const = default;
};

// The size of the largest node, by which some policies normalise. It is never less than the largest
// node in the paper that defines those policies.
struct Scale {
  MilliCpu cpu{128'000};
  MilliGpu gpu{8'000};
};

// An epoch is a period during which a node's score depends only on its state and the pod's shape,
// so that scores can be cached. This type holds what stays fixed. A new epoch starts when the nodes
// or the mix change, and for some policies also as the cluster fills.
struct Epoch {
  const Ledger* ledger = nullptr;
  const WorkloadMix* mix = nullptr;
  std::span<const NodeId> nodes;  // In tie-breaking order.
  Scale scale;
  // The GPU amount that was recently freed for each unit that was placed, capped at 1.
  double turnover = 0;

  static Epoch of(const Ledger& ledger, const WorkloadMix& mix, std::span<const NodeId> nodes);
};

// A policy's score of one node for one pod, and the GPUs that it would use there.
struct NodeScore {
  std::int64_t score = 0;
  GpuSet gpus;
};

// Lists every node that a pod fits, in tie-breaking order.
using FittingNodes = std::function<std::vector<NodeId>()>;

// Chooses among the nodes that a pod fits, like a kube-scheduler Score plugin. The highest score
// wins, and the first node wins a tie. The implementations are in policies/.
class ScoringPolicy {
 public:
  ScoringPolicy() = default;
  ScoringPolicy(const ScoringPolicy&) = delete;
  ScoringPolicy& operator=(const ScoringPolicy&) = delete;
  virtual ~ScoringPolicy() = default;

  // The ScoreIndex keeps scores for a whole epoch and shares them among nodes, so the score may
  // depend only on the arguments, and not on the order of neighbouring GPUs of one model.
  // REQUIRES: fits(node, pod).
  virtual NodeScore score(const NodeState& node, const Shape& pod, const Epoch& epoch) const = 0;

  // Called at the start of each epoch, for work that all scores of the epoch share.
  virtual void prepare(const Epoch& /*epoch*/) {}

  // Whether prepare() reads the ledger's bookings. Epochs then also end as the cluster fills.
  virtual bool depends_on_free_capacity() const { return false; }

  // If not, a pod that requests a share is given a whole GPU.
  virtual bool shares_gpus() const { return true; }

  // Makes the final choice. Only a policy that does not go by score overrides this.
  virtual Placement decide(Placement best, const FittingNodes& /*all*/, const Shape& /*pod*/,
                           const Epoch& /*epoch*/) {
    return best;
  }
};

}  // namespace kerf
