#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace kerf {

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
  // NVML's level: 0 on one board, 10 and 20 through switches, 30 a host bridge, 40 a NUMA node.
  int pcie_distance = kAcrossSockets;

  bool operator==(const Link&) const = default;
};

// A GPU as the driver describes it. What the card cannot report is empty or zero.
struct Device {
  int index = 0;
  std::string uuid;
  std::string product;
  Bytes memory;           // In all, which is what the model is named by.
  Bytes reserved_memory;  // The part of that which the driver keeps for itself.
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

  // What programs can have, and so what shares divide.
  Bytes usable_memory() const { return memory - reserved_memory; }

  Link link_to(const Device& other) const {
    const auto link = links.find(other.uuid);
    return link != links.end() ? link->second : Link();
  }

  bool operator==(const Device&) const = default;
};

struct Discovery {
  std::vector<Device> gpus;           // By index.
  std::vector<std::string> problems;  // One for each GPU that could not even be identified.
  std::string driver_version;
  int cuda_version = 0;  // 12040 for 12.4.

  bool operator==(const Discovery&) const = default;
};

}  // namespace kerf
