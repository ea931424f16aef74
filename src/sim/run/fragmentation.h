#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// Why a pod cannot use the free part of a GPU. If several causes apply, the first one counts.
enum class Cause : std::uint8_t {
  kWrongModel,  // The pod does not accept the GPU's model, or does not tolerate the node.
  kTooSmall,    // The free part is less than the pod's share, or the node has too few idle GPUs.
  kStranded,    // The node lacks the CPU, memory or pod slot.
};

inline constexpr std::size_t kCauses = 3;
inline constexpr std::array<std::string_view, kCauses> kCauseNames = {"wrong_model", "too_small",
                                                                      "stranded"};

// Measures fragmentation: the free GPU capacity that a GPU pod drawn at random from a workload
// could not use, by cause. If the workload has more than kMaxRequests different requests, an even
// sample of them is used.
class FragmentationMeter {
 public:
  static constexpr std::size_t kMaxRequests = 1024;

  // REQUIRES: no node is added to `ledger`, changed or removed while the meter is in use.
  FragmentationMeter(const Ledger& ledger, const WorkloadMix& workload);

  // Must be called for each node whose bookings have changed, before the next measure().
  void touch(NodeId node);

  // Returns the whole cluster's fragmented capacity by cause, in thousandths of a GPU.
  std::array<double, kCauses> measure();

  // Returns an entry for each GPU of a node: the most common cause if most pods cannot use the
  // GPU's free part, and otherwise nothing.
  std::vector<std::optional<Cause>> main_causes(NodeId node) const;
  // Like main_causes(), but counts only the pods that accept each GPU and would fit on the empty
  // node. The cause is kWrongModel only if there are pods and none of them accepts the GPU.
  std::vector<std::optional<Cause>> causes_among_accepting_pods(NodeId node) const;

 private:
  using Counts = std::array<std::int64_t, kCauses>;

  struct HostDemand {
    MilliCpu cpu;
    Bytes memory;
    std::int64_t pods = 0;
  };

  // A group of pods whose requests differ only in CPU and memory.
  struct Group {
    Shape shape;
    std::int64_t pods = 0;
    std::vector<HostDemand> hosts;
    HostDemand largest;
  };

  // Calls visit(GPU position, cause, number of pods) for each group of pods and each GPU that has a
  // free part.
  template <typename Visit>
  void for_each_blocked(const NodeState& node, Visit visit) const;
  std::vector<Counts> blocked_by_gpu(const NodeState& state) const;
  Counts counts_of(const NodeState& node) const;

  const Ledger* ledger_;
  std::vector<Group> groups_;
  std::int64_t pods_ = 0;

  // The fragmented capacity, in thousandths of a GPU multiplied by the number of pods.
  std::vector<Counts> by_node_;
  Counts total_{};
  std::vector<NodeId> touched_;
};

}  // namespace kerf
