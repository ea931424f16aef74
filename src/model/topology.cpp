#include "model/topology.h"

#include <array>

#include "base/text.h"

namespace kerf {
namespace {

constexpr std::string_view kTierPrefix = "tier ";

}  // namespace

std::string level_of_tier(int tier) { return std::string(kTierPrefix) + std::to_string(tier); }

std::optional<int> tier_of_level(std::string_view level) {
  if (!level.starts_with(kTierPrefix)) return std::nullopt;
  const auto tier = parse_unsigned(level.substr(kTierPrefix.size()));
  return tier ? std::optional(static_cast<int>(*tier)) : std::nullopt;
}

std::span<const std::vector<std::string_view>> well_known_networks() {
  static const std::vector<std::vector<std::string_view>> networks = {
      {"cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock",
       "cloud.google.com/gce-topology-host"},
      {"topology.k8s.aws/network-node-layer-1", "topology.k8s.aws/network-node-layer-2",
       "topology.k8s.aws/network-node-layer-3"},
      {"oci.oraclecloud.com/rdma.hpc_island_id", "oci.oraclecloud.com/rdma.network_block_id",
       "oci.oraclecloud.com/rdma.local_block_id", "oci.oraclecloud.com/rdma.host_id"},
      {"fabric.topograph.run/tier-4", "fabric.topograph.run/tier-3", "fabric.topograph.run/tier-2",
       "fabric.topograph.run/tier-1", "fabric.topograph.run/tier-0"},
      {"network.topology.nvidia.com/datacenter", "network.topology.nvidia.com/core",
       "network.topology.nvidia.com/spine", "network.topology.nvidia.com/block",
       "network.topology.nvidia.com/leaf"},
      {"ib/torset"}};
  return networks;
}

std::span<const std::string_view> well_known_nvlink_labels() {
  static constexpr std::array<std::string_view, 4> kLabels = {
      kCliqueLabel, "accelerator.topograph.run/domain", "network.topology.nvidia.com/accelerator",
      "topology.k8s.aws/ultraserver-id"};
  return kLabels;
}

}  // namespace kerf
