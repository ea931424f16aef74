#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// Why a pod cannot use the free part of a GPU. The first that applies counts.
enum class Cause : std::uint8_t {
  kWrongModel,  // It does not accept the GPU's model, or does not tolerate the node.
  kTooSmall,    // The free part is smaller than its share, or the node has too few idle GPUs.
  kStranded,    // The node lacks the CPU, memory or pod slot.
};

inline constexpr std::size_t kCauses = 3;
inline constexpr std::array<std::string_view, kCauses> kCauseNames = {"wrong_model", "too_small",
                                                                      "stranded"};

// Measures the free GPU that a GPU pod drawn at random from a workload could not use, by cause.
// A workload of more than kMaxRequests different requests is measured by an even sample of them.
class FragmentationMeter {
 public:
  static constexpr std::size_t kMaxRequests = 1024;

  // The ledger's nodes must stay as they are.
  FragmentationMeter(const Ledger& ledger, const WorkloadMix& workload);

  // To be called for each node whose bookings change.
  void touch(NodeId node);

  // For the whole cluster, in milli-GPU.
  std::array<double, kCauses> measure();

  // For each GPU of a node, what stops most of the pods that cannot use it, if most cannot.
  std::vector<std::optional<Cause>> main_causes(NodeId node) const;
  // The same among the pods that accept that GPU. If there are pods and none does, that is the
  // cause.
  std::vector<std::optional<Cause>> causes_among_accepting_pods(NodeId node) const;

 private:
  using Counts = std::array<std::int64_t, kCauses>;

  struct HostDemand {
    MilliCpu cpu;
    Bytes memory;
    std::int64_t pods = 0;
  };

  // The pods that differ only in CPU and memory.
  struct Group {
    Shape shape;
    std::int64_t pods = 0;
    std::vector<HostDemand> hosts;
    HostDemand largest;
  };

  // Calls stop(gpu position, cause, number of pods).
  template <typename Visit>
  void for_each_blocked(const NodeState& node, Visit visit) const;
  std::vector<Counts> blocked_by_gpu(NodeId node) const;
  Counts counts_of(const NodeState& node) const;

  const Ledger* ledger_;
  std::vector<Group> groups_;
  std::int64_t pods_ = 0;

  // In milli-GPU times pods.
  std::vector<Counts> by_node_;
  Counts total_{};
  std::vector<NodeId> touched_;
};

}  // namespace kerf
