#include "node/gpu/amd/kfd_topology.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/file.h"
#include "model/limits.h"
#include "node/gpu/amd/sysfs.h"

namespace kerf {
namespace {

constexpr std::uint64_t kXgmiLink = 11;

Result<Bytes> memory_of(const std::string& folder) {
  const std::string file = folder + "/mem_banks/0/properties";
  if (!path_exists(file)) return Bytes();
  const sysfs::Properties bank = KERF_TRY(sysfs::Properties::read(file));
  const std::uint64_t mebibytes = KERF_TRY(bank.required("size_in_bytes")) >> 20;
  if (mebibytes > kMaxGpuMebibytes) return failed("{}: size_in_bytes is over 16 TiB", file);
  return kMebibyte * static_cast<std::int64_t>(mebibytes);
}

// A link that cannot be read counts as none, which only makes the choice of GPUs worse.
std::set<int> xgmi_peers_of(const std::string& folder) {
  std::set<int> peers;
  for (const std::string& links : {folder + "/io_links", folder + "/p2p_links"}) {
    for (const int number : sysfs::numbered_in(links)) {
      const auto link = sysfs::Properties::read(fmt::format("{}/{}/properties", links, number));
      if (link && (*link)["type"] == kXgmiLink) peers.insert(static_cast<int>((*link)["node_to"]));
    }
  }
  return peers;
}

// Returns nothing for the node of a CPU.
Result<std::optional<KfdNode>> read_node(const std::string& folder, int number) {
  const sysfs::Properties properties = KERF_TRY(sysfs::Properties::read(folder + "/properties"));
  KfdNode node{.folder = folder, .number = number};
  node.simd_count = KERF_TRY(properties.required("simd_count"));
  if (node.simd_count == 0) return std::nullopt;
  node.render_minor = static_cast<int>(KERF_TRY(properties.required("drm_render_minor")));
  // The lowest three bits are the PCI function, which numbers the partitions of a GPU.
  const std::uint64_t location = KERF_TRY(properties.required("location_id"));
  node.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", properties["domain"], location >> 8,
                                 (location >> 3) & 31);
  node.device_id = properties["device_id"];
  node.simd_per_cu = properties["simd_per_cu"];
  node.memory = KERF_TRY(memory_of(folder));
  node.xgmi_peers = xgmi_peers_of(folder);
  return node;
}

}  // namespace

const KfdNode* KfdTopology::find(int render_minor) const {
  const auto node = std::ranges::find(gpus, render_minor, &KfdNode::render_minor);
  return node != gpus.end() ? &*node : nullptr;
}

KfdTopology read_kfd_topology(const std::string& sysfs_root) {
  const std::string nodes = sysfs_root + "/class/kfd/kfd/topology/nodes";
  KfdTopology topology;
  for (const int number : sysfs::numbered_in(nodes)) {
    auto node = read_node(fmt::format("{}/{}", nodes, number), number);
    if (!node) {
      topology.problems.push_back(
          fmt::format("KFD's node {} is left out: {}", number, node.error().message));
    } else if (*node) {
      topology.gpus.push_back(std::move(**node));
    }
  }
  return topology;
}

}  // namespace kerf
