#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "model/gpu_set.h"
#include "model/reason.h"
#include "sim/run/fragmentation.h"

namespace kerf {

inline constexpr std::size_t kPodSizes = 7;
inline constexpr std::array<std::string_view, kPodSizes> kPodSizeNames = {
    "no_gpu", "share", "1_gpu", "2_gpus", "3_to_4_gpus", "5_to_8_gpus", "9_or_more_gpus"};

// Returns the size class of a GPU request, as a position in kPodSizeNames.
std::size_t size_class_of(GpuDemand demand);

// A number of pods, and the GPU that they request together.
struct Demand {
  std::int64_t pods = 0;
  MilliGpu gpu;

  Demand& operator+=(const Demand& other) {
    pods += other.pods;
    gpu += other.gpu;
    return *this;
  }
};

// The state of the cluster at one moment of a run, in percent of its GPUs.
struct CurvePoint {
  double load = 0;  // The GPU requested by all pods that have arrived.
  double allocated = 0;
  std::array<double, kCauses> fragmented{};
};

// A CurvePoint, with the counts of the pods that had arrived and been refused by then.
struct Checkpoint {
  CurvePoint sample;
  Demand arrived;
  Demand refused;
  std::array<Demand, kPodSizes> arrived_by_size;
  std::array<Demand, kPodSizes> refused_by_size;
  std::array<std::int64_t, kReasonKindNames.size()> refused_pods_by_reason{};
};

// Where one arriving pod was placed.
struct ArrivalOutcome {
  std::uint32_t pod = 0;              // A position in the pod list.
  std::optional<std::uint32_t> node;  // A position in the node list; absent for a refusal.
  GpuSet gpus;
};

// What is free on one node at the end of a run, for the GPU map in the HTML report.
struct NodeGpuMap {
  std::uint32_t node = 0;  // A position in the node list.
  MilliCpu free_cpu;
  Bytes free_memory;
  std::vector<MilliGpu> free_gpu;
  std::vector<std::optional<Cause>> causes;  // Why each GPU's free part is unusable, if it is.
};

// The result of one run of an Experiment.
struct RunResult {
  std::size_t workload = 0;  // A position in the experiment's list.
  std::string policy;
  std::uint64_t seed = 0;

  // Has a point at each whole percent of load, and fewer past 200%. A point's `load` is that
  // percent, and its other figures are from just after the arrival that reached it.
  std::vector<CurvePoint> curve;
  std::optional<Checkpoint> at_full_load;
  Checkpoint end;
  // The load at which the first pod was refused that an empty cluster could hold, including that
  // pod.
  std::optional<double> first_refusal_load;

  // These are filled in only if the Experiment asks for them.
  std::vector<ArrivalOutcome> outcomes;
  std::vector<NodeGpuMap> gpu_map;
};

}  // namespace kerf
