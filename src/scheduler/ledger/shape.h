#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "model/gpu_set.h"
#include "model/request.h"
#include "scheduler/ledger/node_state.h"

namespace kerf {

// The profile that a request gets on one kind of GPU, among that GPU's profiles.
struct ChosenProfile {
  Shared<MigProfiles> all;
  const MigProfile* profile = nullptr;  // Points into `all`. Null if no instance is created.
};

// A Request whose model names and tolerations have been looked up in one ledger, so that testing a
// node compares only numbers. It is made by Ledger::shape_of(), and is valid until
// Ledger::layout_version() changes.
struct Shape {
  static constexpr std::int32_t kNotAccepted = std::numeric_limits<std::int32_t>::max();

  MilliCpu cpu;
  Bytes memory;
  GpuDemand gpu;  // Where instances are created, `each` is the least that any GPU would give.
  // By ModelId: the MiB that the request takes of one such GPU, or kNotAccepted.
  std::vector<std::int32_t> mebibytes_by_model;
  std::vector<std::uint8_t> tolerated_taint_sets;  // Indexed by TaintSetId.
  // Indexed by ModelId, or empty if no MIG instance would be created for the request on any GPU.
  std::vector<ChosenProfile> profiles_by_model;

  bool accepts(ModelId model) const { return mebibytes_by_model[model.index()] != kNotAccepted; }
  bool tolerates(TaintSetId taints) const { return tolerated_taint_sets[taints.index()] != 0; }
  const MigProfile* profile_on(ModelId model) const {
    return profiles_by_model.empty() ? nullptr : profiles_by_model[model.index()].profile;
  }
  bool can_use(const GpuState& state) const {
    if (state.free < gpu.each || state.free_mebibytes < mebibytes_by_model[state.model.index()]) {
      return false;
    }
    const MigProfile* profile = profile_on(state.model);
    if (profile == nullptr) return state.instances.empty();
    return state.holds_only_instances() && profile->copies_beside(state.instances.used()) > 0;
  }
};

// The resource filters, like kube-scheduler's NodeResourcesFit. "Host" means CPU, memory and pod
// slots. They are inline because the ScoreIndex runs them some hundred times per placement.

inline bool host_fits(const NodeState& node, const Shape& pod) {
  return node.free_cpu >= pod.cpu && node.free_memory >= pod.memory && node.free_pod_slots > 0;
}

inline bool gpus_fit(const NodeState& node, const Shape& pod) {
  if (pod.gpu.is_none()) return true;
  if (node.largest_free_gpu < pod.gpu.each || node.free_gpu < pod.gpu.total()) return false;
  int missing = pod.gpu.count;
  for (const GpuState& gpu : node.gpus) {
    if (pod.can_use(gpu) && --missing == 0) return true;
  }
  return false;
}

inline bool fits(const NodeState& node, const Shape& pod) {
  return pod.tolerates(node.taints) && host_fits(node, pod) && gpus_fit(node, pod);
}

// An upper bound on how many pods of one shape the node could take.
std::int64_t copies_on(const NodeState& node, const Shape& pod);

// What the pod would hold on each of `gpus`. An instance gets its best_placement().
// REQUIRES: the pod accepts each of them.
GpuAllocations allocations_of(const NodeState& node, const Shape& pod, GpuSet gpus);

// Chooses GPUs by best fit: those with the least room that is enough, and the first among equals.
// REQUIRES: gpus_fit(node, pod).
GpuSet tightest_gpus(const NodeState& node, const Shape& pod);

}  // namespace kerf
