#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/units.h"

namespace kerf {

// One GPU, or one compute partition, in the topology of KFD, the compute part of AMD's driver.
struct KfdNode {
  std::string folder;
  int number = 0;
  int render_minor = 0;
  std::string pci_address;  // Such as "0000:19:00.0". The partitions of a GPU all have its address.
  std::uint64_t device_id = 0;
  std::uint64_t simd_count = 0;
  std::uint64_t simd_per_cu = 0;
  Bytes memory;              // Zero if the node lists no memory bank.
  std::set<int> xgmi_peers;  // By `number`.
};

struct KfdTopology {
  std::vector<KfdNode> gpus;
  std::vector<std::string> problems;  // One for each node that could not be read.

  // Returns null if no node has this render device.
  const KfdNode* find(int render_minor) const;
};

// Reads the topology below a sysfs root. It is empty if the driver is not loaded.
KfdTopology read_kfd_topology(const std::string& sysfs_root);

}  // namespace kerf
