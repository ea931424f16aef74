#include "node/gpu/amd/amd_discovery.h"

#include <algorithm>
#include <tuple>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "model/gpu_name.h"
#include "model/limits.h"
#include "node/gpu/amd/sysfs.h"
#include "node/gpu/pcie_root.h"

namespace kerf {
namespace {

constexpr const char* kPciDevices = "/module/amdgpu/drivers/pci:amdgpu/";
constexpr const char* kPartitionPrefix = "amdgpu_xcp_";

std::vector<std::string> pci_addresses(const std::string& sysfs_root) {
  std::vector<std::string> names = sysfs::names_in(sysfs_root + kPciDevices);
  std::erase_if(names, [](const std::string& name) { return std::ranges::count(name, ':') != 2; });
  return names;
}

// The modes of a GPU, such as "cpx_nps4". Empty if it cannot be partitioned.
Result<std::string> partition_of(const std::string& folder) {
  const std::string file = folder + "/current_compute_partition";
  const std::string compute = sysfs::text_of(file);
  const std::string memory = sysfs::text_of(folder + "/current_memory_partition");
  if (compute.empty() || memory.empty()) return "";
  std::string modes = absl::AsciiStrToLower(compute + '_' + memory);
  if (modes.size() != 8 || modes.find("px_nps") != 1 ||
      !absl::ascii_islower(static_cast<unsigned char>(modes.front())) ||
      !absl::ascii_isdigit(static_cast<unsigned char>(modes.back()))) {
    return failed("{} and current_memory_partition should be like SPX and NPS1", file);
  }
  return modes;
}

class AmdReader {
 public:
  AmdReader(std::string sysfs_root, std::map<std::string, AmdFolders>& folders)
      : root_(std::move(sysfs_root)), topology_(read_kfd_topology(root_)), folders_(&folders) {}

  Discovery run() && {
    discovery_.problems = topology_.problems;
    discovery_.driver_version = sysfs::text_of(root_ + "/module/amdgpu/version");
    for (const std::string& address : pci_addresses(root_)) {
      add(address, root_ + kPciDevices + address, address);
    }
    const std::string platform = root_ + "/devices/platform/";
    for (const int number : sysfs::numbered_in(platform, kPartitionPrefix)) {
      const std::string id = fmt::format("{}{}", kPartitionPrefix, number);
      // The driver makes devices for the most partitions that it might ever need.
      if (const auto node = kfd_node_of(platform + id)) {
        add(id, platform + id, (*node)->pci_address);
      }
    }
    std::vector<Device>& gpus = discovery_.gpus;
    std::ranges::sort(gpus, {},
                      [](const Device& gpu) { return std::tie(gpu.pci_bus_id, gpu.minor_number); });
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      gpus[i].index = static_cast<int>(i);
      for (std::size_t other = 0; other < i; ++other) link(gpus[i], gpus[other]);
    }
    return std::move(discovery_);
  }

 private:
  Result<const KfdNode*> kfd_node_of(const std::string& folder) const {
    const std::vector<int> minors = sysfs::numbered_in(folder + "/drm", "renderD");
    if (minors.empty()) return failed("{}/drm has no render device", folder);
    const KfdNode* node = topology_.find(minors.front());
    if (node == nullptr) return failed("KFD's topology has no GPU with renderD{}", minors.front());
    return node;
  }

  void add(const std::string& id, const std::string& folder, const std::string& address) {
    auto device = discovery_.gpus.size() < kMaxGpusPerNode
                      ? read(id, folder, address)
                      : failed("a node may have {} GPUs", kMaxGpusPerNode);
    if (!device) {
      discovery_.problems.push_back(
          fmt::format("GPU {} is left out: {}", id, device.error().message));
      return;
    }
    if (device->memory == Bytes()) {
      discovery_.problems.push_back(
          fmt::format("GPU {} has memory of unknown size: {} has no mem_banks/0", id,
                      folders_->at(id).kfd.folder));
    }
    discovery_.gpus.push_back(std::move(*device));
  }

  Result<Device> read(const std::string& id, const std::string& folder,
                      const std::string& address) {
    const KfdNode* node = KERF_TRY(kfd_node_of(folder));
    const std::vector<int> cards = sysfs::numbered_in(folder + "/drm", "card");
    if (cards.empty()) return failed("{}/drm has no card", folder);
    const std::string of_gpu = root_ + kPciDevices + address;
    AmdDetails details{cards.front(), fmt::format("{:04x}", node->device_id),
                       KERF_TRY(partition_of(of_gpu)), node->simd_count,
                       node->simd_count / std::max<std::uint64_t>(node->simd_per_cu, 1)};
    Device device{.uuid = id,
                  .product = product_of(of_gpu, details),
                  .memory = node->memory,
                  .minor_number = node->render_minor,
                  .pci_bus_id = address,
                  .pcie_root = find_pcie_root(address, root_),
                  .amd = std::move(details)};
    // The file has -1 on a machine without NUMA.
    if (const auto numa = sysfs::number_in(of_gpu + "/numa_node"); numa && *numa <= 255) {
      device.numa_node = static_cast<int>(*numa);
    }
    (*folders_)[id] = {folder, of_gpu, *node};
    return device;
  }

  std::string product_of(const std::string& of_gpu, const AmdDetails& details) const {
    const std::vector<int> cards = sysfs::numbered_in(of_gpu + "/drm", "card");
    std::string product =
        cards.empty() ? ""
                      : sysfs::text_of(fmt::format("{}/class/drm/card{}/device/product_name", root_,
                                                   cards.front()));
    // Cards for desktops have no name in sysfs.
    if (product.empty()) product = "AMD GPU " + details.device_id;
    return product_of_partition(product, details.partition);
  }

  void link(Device& a, Device& b) const {
    const KfdNode& one = folders_->at(a.uuid).kfd;
    const KfdNode& other = folders_->at(b.uuid).kfd;
    const bool has_xgmi =
        one.xgmi_peers.contains(other.number) || other.xgmi_peers.contains(one.number);
    Link link{has_xgmi ? 1 : 0, a.numa_node == b.numa_node ? 40 : Link::kAcrossSockets};
    if (a.pci_bus_id == b.pci_bus_id) link = {2, 0};
    a.links[b.uuid] = b.links[a.uuid] = link;
  }

  std::string root_;
  KfdTopology topology_;
  std::map<std::string, AmdFolders>* folders_;
  Discovery discovery_;
};

}  // namespace

Discovery discover_amd_gpus(const std::string& sysfs_root,
                            std::map<std::string, AmdFolders>& folders) {
  return AmdReader(sysfs_root, folders).run();
}

bool has_amd_gpus(const std::string& sysfs_root) { return !pci_addresses(sysfs_root).empty(); }

DeviceNodes amd_device_nodes(const std::vector<Device>& gpus) {
  const auto node_at = [](const std::string& path) { return DeviceNode{path, path}; };
  DeviceNodes nodes{{node_at("/dev/kfd")}};
  for (const Device& gpu : gpus) {
    if (!gpu.amd || !gpu.minor_number) continue;
    nodes.by_uuid[gpu.uuid] = {node_at(fmt::format("/dev/dri/card{}", gpu.amd->card)),
                               node_at(fmt::format("/dev/dri/renderD{}", *gpu.minor_number))};
  }
  return nodes;
}

}  // namespace kerf
