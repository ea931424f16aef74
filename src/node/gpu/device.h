#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/shared.h"
#include "base/units.h"
#include "model/gpu_vendor.h"
#include "model/mig.h"

namespace kerf {

// Converts an amount of memory to MiB, rounding down.
inline std::int64_t whole_mebibytes(Bytes bytes) { return bytes.count() / kMebibyte.count(); }

// One hardware partition of a GPU that is split by MIG (Multi-Instance GPU).
struct MigInstance {
  int index = 0;
  std::string uuid;
  std::string profile;  // Such as "1g.5gb".
  Bytes memory;
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
  std::string placement;  // Its PlacementId, if the agent created it on demand.

  bool is_on_demand() const { return !placement.empty(); }
  bool operator==(const MigInstance&) const = default;
};

// The slices of a GPU that are set apart by MIG. Programs can use them only through a compute
// instance inside, which makes a MigInstance.
struct GpuInstance {
  unsigned id = 0;
  std::string profile;
  int start = 0;
  bool is_on_demand = false;  // Whether the agent created it.

  bool operator==(const GpuInstance&) const = default;
};

// What only an AMD GPU, or a compute partition of one, has.
struct AmdDetails {
  int card = 0;           // The N of /dev/dri/cardN.
  std::string device_id;  // The PCI device id, such as "74a1".
  std::string partition;  // The compute and memory modes, such as "cpx_nps4". Empty if it has none.
  std::uint64_t simd_count = 0;
  std::uint64_t compute_units = 0;

  bool operator==(const AmdDetails&) const = default;
};

// How two GPUs of a node are connected.
struct Link {
  static constexpr int kAcrossSockets = 50;

  int nvlinks = 0;  // For AMD, 1 stands for XGMI, and 2 for partitions of one GPU.
  // The farthest part of the PCIe tree that traffic crosses, on NVML's scale: 0 for one board, 10
  // for one switch, 20 for several, 30 for a host bridge and 40 for a NUMA node.
  int pcie_distance = kAcrossSockets;

  bool operator==(const Link&) const = default;
};

// A GPU as the driver describes it. A field that the card cannot report is empty or zero.
struct Device {
  int index = 0;
  std::string uuid;
  std::string product;
  Bytes memory;           // The total, which the model's name is derived from.
  Bytes reserved_memory;  // The part of `memory` that the driver keeps for itself.
  int compute_major = 0;
  int compute_minor = 0;
  std::optional<int> minor_number;  // The N of /dev/nvidiaN or /dev/dri/renderDN.
  std::string pci_bus_id;
  std::string pcie_root;  // Such as "pci0000:00".
  std::optional<int> numa_node;
  bool mig_capable = false;
  bool mig_enabled = false;
  std::vector<MigInstance> mig_instances;
  std::map<std::string, Link> links;  // By the other GPU's UUID.
  // The NVLink domain that joins it to other nodes, as "CLUSTER_UUID.CLIQUE_ID". It is empty while
  // the fabric is not up, and absent if the GPU is on no such fabric.
  std::optional<std::string> clique;
  // The profiles that could be created. A driver may tell them only while MIG is on.
  Shared<MigProfiles> mig_profiles;
  std::vector<GpuInstance> gpu_instances;
  bool mig_mode_is_fixed = false;  // The agent cannot switch MIG on or off.
  std::string mig_failure;         // Why no instance can be created at present.
  std::optional<AmdDetails> amd;   // Absent for NVIDIA's GPUs.

  GpuVendor vendor() const { return amd ? GpuVendor::kAmd : GpuVendor::kNvidia; }
  bool needs_reset_for_mig() const { return compute_major == 8; }  // Ampere does, to change modes.
  // Whether the GPU has an instance that the agent did not create.
  bool has_static_layout() const {
    return !std::ranges::all_of(mig_instances, &MigInstance::is_on_demand) ||
           !std::ranges::all_of(gpu_instances, &GpuInstance::is_on_demand);
  }
  bool has_on_demand_instances() const {
    return std::ranges::any_of(gpu_instances, &GpuInstance::is_on_demand);
  }

  // The memory that programs can allocate, which is what shares divide.
  Bytes usable_memory() const { return memory - reserved_memory; }

  Link link_to(const Device& other) const {
    const auto link = links.find(other.uuid);
    return link != links.end() ? link->second : Link();
  }

  bool operator==(const Device&) const = default;
};

// What a GpuBackend found on the node.
struct Discovery {
  std::vector<Device> gpus;           // Sorted by index.
  std::vector<std::string> problems;  // One message for each GPU that could not be identified.
  std::string driver_version;
  int cuda_version = 0;  // 12040 for 12.4.

  // An agent serves the GPUs of one vendor.
  GpuVendor vendor() const { return gpus.empty() ? GpuVendor::kNvidia : gpus.front().vendor(); }
  // Both return null if there is no such device.
  const Device* find(std::string_view uuid) const {
    const auto gpu = std::ranges::find(gpus, uuid, &Device::uuid);
    return gpu != gpus.end() ? &*gpu : nullptr;
  }
  const MigInstance* find_instance_at(const std::string& placement) const {
    const Device* gpu = find(parent_uuid(placement));
    if (gpu == nullptr) return nullptr;
    const auto found = std::ranges::find(gpu->mig_instances, placement, &MigInstance::placement);
    return found != gpu->mig_instances.end() ? &*found : nullptr;
  }

  bool operator==(const Discovery&) const = default;
};

}  // namespace kerf
