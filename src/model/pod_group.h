#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"

namespace kerf {

// The sum of some pods' requests.
struct ResourceTotals {
  MilliGpu gpu;
  MilliCpu cpu;
  Bytes memory;

  static ResourceTotals of(const Request& request) {
    return {request.total_gpu(), request.cpu, request.memory};
  }
  void add(const ResourceTotals& other, int sign = 1) {
    *this = {gpu + (other.gpu * sign), cpu + (other.cpu * sign), memory + (other.memory * sign)};
  }
  bool covers(const ResourceTotals& other) const {
    return gpu >= other.gpu && cpu >= other.cpu && memory >= other.memory;
  }
  bool operator==(const ResourceTotals&) const = default;
};

// Members that a controller creates only once other members run.
struct StagedPods {
  std::string role;
  int count = 0;
  Pod pod;  // As each of them is expected to be. It has the lowest rank of its role.

  bool operator==(const StagedPods&) const = default;
};

// The number of pods that a gang's controller runs, which may be less than the gang's size.
struct PodCount {
  int now = 0;
  // A gang of at most this size consists of this controller's pods alone, so it needs no more than
  // `now` of them.
  int at_most = 0;

  bool operator==(const PodCount&) const = default;
};

// Says what one gang needs. It stands for a PodGroup of any of the supported systems, or for what
// follows from the owner of the gang's pods.
struct PodGroup {
  // The LETTER in the `name` of a group that Kerf has inferred from the owner of the gang's pods.
  static constexpr char kOwnerLetter = 'o';

  std::string name;  // "GANG@LETTER". The letter tells apart the groups of different systems.
  GangSpec spec;
  std::string problem;  // A sentence for the user, if the spec cannot be honoured.

  // The gang is admitted together with room for these pods, and for whatever its pods request less
  // than `minimum_resources`.
  std::vector<StagedPods> staged;
  ResourceTotals minimum_resources;

  std::optional<PodCount> pod_count;
  bool has_gated_pods = false;   // Some members have scheduling gates, so the gang cannot time out.
  bool is_winding_down = false;  // The owner is suspended or deleted, and replaces no member.

  // These hold for the gang's pods. A WorkloadTracker has applied them before the engine sees a
  // pod.
  std::string queue;
  std::string priority_class;
  std::optional<Preemptibility> preemptibility;

  std::string gang() const { return name.substr(0, name.rfind('@')); }
  bool operator==(const PodGroup&) const = default;
};

}  // namespace kerf
