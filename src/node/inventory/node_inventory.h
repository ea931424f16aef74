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

// What is wrong, by the UUID of a GPU or MIG instance.
using Faults = std::map<std::string, std::string>;

// A GPU that has a fault already keeps that.
void add_fault_to_all(const Discovery& discovery, const std::string& reason, Faults& faults);

// The GPU memory that a CUDA context takes, by product.
using ContextSizes = std::map<std::string, Bytes>;
inline constexpr Bytes kUnmeasuredContext = kMebibyte * 256;

// All that the node offers at one moment. It is never changed, only replaced.
struct NodeInventory {
  AgentConfig config;
  Discovery discovery;
  Faults faults;
  ResourcePlan plan;
  DriverFiles files;
  DeviceNodes nodes;
  bool has_imex_channel = false;  // Its node is then among the control nodes.
  // Says which node that CUDA needs is not there, and what to do. Claims wait while it is set.
  std::string missing_node;
  std::string cdi_hook;  // The program's path on the host, or empty.
  std::string cdi_hook_warning;
  std::map<std::string, std::string> mps_folders_down;  // Each with the cause.
  Enforcement enforcement;
  ContextSizes context_sizes;

  // It looks at the host's files, and asks the MPS daemons of replicas.
  static NodeInventory of(AgentConfig config, Discovery discovery, Faults faults,
                          Enforcement enforcement = {});

  bool is_healthy(const PluginDevice& device) const;
  // Whether something is withheld until a file appears or a daemon starts.
  bool awaits_host() const { return !missing_node.empty() || !mps_folders_down.empty(); }
  // What the library charges each process of a share for its CUDA context.
  Bytes context_charge(const Device& gpu) const;
  std::vector<std::string> warnings() const;

  bool operator==(const NodeInventory&) const = default;
};

}  // namespace kerf
