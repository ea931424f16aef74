#pragma once

#include <map>
#include <set>
#include <string>

#include "node/config/config.h"
#include "node/gpu/nvidia/device_nodes.h"
#include "node/gpu/nvidia/driver_files.h"
#include "node/inventory/enforcement_mode.h"
#include "node/inventory/resources.h"

namespace kerf {

// A description of each fault, by the UUID of the GPU or MIG instance.
using Faults = std::map<std::string, std::string>;

// Marks every GPU as faulty. A GPU that already has a fault keeps its own reason.
void add_fault_to_all(const Discovery& discovery, const std::string& reason, Faults& faults);

// The GPU memory that a CUDA context takes, by product.
using ContextSizes = std::map<std::string, Bytes>;
// The size that is assumed for a product whose context could not be measured.
inline constexpr Bytes kUnmeasuredContext = kMebibyte * 256;

// Everything that the node offers at one moment. The device lists, the containers' edits, the CDI
// specs, the ResourceSlices and the Node's annotation and labels are all derived from it. Threads
// share it, so once published it is never changed, only replaced.
struct NodeInventory {
  AgentConfig config;
  Discovery discovery;
  Faults faults;
  ResourcePlan plan;
  DriverFiles files;
  DeviceNodes nodes;
  bool has_imex_channel = false;  // If true, the channel's device node is in `nodes.control`.
  // If a device node that CUDA needs is missing, this says which one and what to do. Claims cannot
  // be prepared meanwhile.
  std::string missing_node;
  std::string cdi_hook;  // The host's path of the CDI hook program, or empty.
  std::string cdi_hook_warning;
  // The folders of the MPS daemons that are down, each with the cause.
  std::map<std::string, std::string> mps_folders_down;
  Enforcement enforcement;
  ContextSizes context_sizes;

  // Builds an inventory. This reads the host's files, and queries the MPS daemons of replicas.
  static NodeInventory of(AgentConfig config, Discovery discovery, Faults faults,
                          Enforcement enforcement = {});

  bool is_healthy(const PluginDevice& device) const;
  // Whether some devices are withheld until a device node appears or an MPS daemon starts.
  bool awaits_host() const { return !missing_node.empty() || !mps_folders_down.empty(); }
  // The memory that the limiter library charges to a share for each process's CUDA context.
  Bytes context_charge(const Device& gpu) const;
  std::vector<std::string> warnings() const;

  bool operator==(const NodeInventory&) const = default;
};

}  // namespace kerf
