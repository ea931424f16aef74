#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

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

  bool operator==(const MigInstance&) const = default;
};

// How two GPUs of a node are connected.
struct Link {
  static constexpr int kAcrossSockets = 50;

  int nvlinks = 0;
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
  std::optional<int> minor_number;  // The N of /dev/nvidiaN.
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

  bool operator==(const Discovery&) const = default;
};

}  // namespace kerf
