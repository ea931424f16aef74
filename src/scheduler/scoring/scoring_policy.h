#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "model/gpu_set.h"
#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

struct Placement {
  NodeId node;
  GpuSet gpus;

  bool operator==(const Placement&) const = default;
};

// The largest node, against which some policies measure. It is never less than the largest in the
// paper that defines them.
struct Scale {
  MilliCpu cpu{128'000};
  MilliGpu gpu{8'000};
};

// What stays fixed during an epoch. A new epoch starts when the nodes or the mix change, and
// for some policies as the cluster fills.
struct Epoch {
  const Ledger* ledger = nullptr;
  const WorkloadMix* mix = nullptr;
  std::span<const NodeId> nodes;  // In tie-breaking order.
  Scale scale;
  double turnover = 0;  // The GPU that has lately left for each that was placed, up to 1.

  static Epoch of(const Ledger& ledger, const WorkloadMix& mix, std::span<const NodeId> nodes);
};

// A policy's opinion of one node for one pod.
struct NodeScore {
  std::int64_t score = 0;
  GpuSet gpus;
};

// Lists every node that a pod fits, in tie-breaking order.
using FittingNodes = std::function<std::vector<NodeId>()>;

// Chooses among the nodes that a pod fits. The highest score wins, and the first node on a tie.
class ScoringPolicy {
 public:
  ScoringPolicy() = default;
  ScoringPolicy(const ScoringPolicy&) = delete;
  ScoringPolicy& operator=(const ScoringPolicy&) = delete;
  virtual ~ScoringPolicy() = default;

  // The index keeps scores for a whole epoch and shares them among nodes, so the score may depend
  // only on the arguments, and not on the order of neighbouring GPUs of one model.
  // REQUIRES: fits(node, pod).
  virtual NodeScore score(const NodeState& node, const Shape& pod, const Epoch& epoch) const = 0;

  // For work that is worth doing once per epoch.
  virtual void prepare(const Epoch& /*epoch*/) {}

  // Whether prepare() reads the ledger's bookings. Epochs then also end as the cluster fills.
  virtual bool depends_on_free_capacity() const { return false; }

  // The last word, for a policy that does not go by score.
  virtual Placement decide(Placement best, const FittingNodes& /*all*/, const Shape& /*pod*/,
                           const Epoch& /*epoch*/) {
    return best;
  }
};

}  // namespace kerf
