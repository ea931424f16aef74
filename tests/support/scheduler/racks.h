#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "support/scheduler/team_cluster.h"

// Builders of clusters with racks.
namespace kerf::test {

// Racks named a, b, c and so on, of these numbers of nodes. The nodes of the rack a are a0, a1, and
// so on. Each has `gpus` GPUs, and its rack's name as the value of `label`.
inline std::vector<std::string> RacksOf(const std::vector<int>& sizes, int gpus = 1,
                                        const std::string& label = "nvidia.com/gpu.clique") {
  std::vector<std::string> nodes;
  char rack = 'a';
  for (const int size : sizes) {
    for (int i = 0; i < size; ++i) {
      nodes.push_back(
          GpuNode(fmt::format("{}{}", rack, i), gpus, fmt::format("{}: {}", label, rack)));
    }
    ++rack;
  }
  return nodes;
}

// The members NAME-0, NAME-1 and so on of one gang, with those ranks. They are listed from the last
// rank to the first, so that their order of arrival does not give their ranks away.
inline std::vector<std::string> Ranked(const PodYaml& pod, int size) {
  std::vector<std::string> all;
  for (int rank = size; rank-- > 0;) {
    PodYaml member = pod;
    member.name = fmt::format("{}-{}", pod.name, rank);
    all.push_back(
        member.gang(pod.name, size).label(fmt::format("kerf.dev/rank: '{}'", rank)).yaml());
  }
  return all;
}

// The first letter of the node of each of NAME-0, NAME-1 and so on, or a dot for one that waits.
inline std::string RacksByRank(const TeamCluster& cluster, const std::string& name, int size) {
  std::string racks;
  for (int rank = 0; rank < size; ++rank) {
    const std::string pod = fmt::format("{}-{}", name, rank);
    racks += cluster.has_a_node(pod) ? cluster.state(pod).front() : '.';
  }
  return racks;
}

inline std::string InSegmentsOf(int size, const std::string& level = "nvidia.com/gpu.clique") {
  return fmt::format("kerf.dev/gang-segment-size: '{}', kerf.dev/gang-segment-topology: {}", size,
                     level);
}

inline constexpr const char* kInOneRack = "kerf.dev/gang-topology: nvidia.com/gpu.clique";

}  // namespace kerf::test
