#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "fakes/nvml/mig_geometry.h"
#include "model/load.h"
#include "node/gpu/device.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {

struct EmulatedXid {
  std::uint64_t xid = 0;
  std::optional<unsigned> gpu_instance;
};

// One GPU of an emulation file, with its load and its injected faults.
struct EmulatedGpu {
  Device device;
  std::string pcie_switch;
  std::vector<int> nvlinks;  // For each link, the index of the GPU at its other end.
  int nvswitch_links = 0;
  nvml::FabricInfo fabric{};
  int busy_percent = 0;
  Bytes memory_used;

  std::vector<GpuProcess> processes;
  bool limits_memory = false;
  bool lost = false;
  bool needs_reset = false;
  bool healthy = true;
  std::vector<EmulatedXid> xids;
  std::set<std::string> unsupported;  // Names of NVML functions.
  bool old = false;                   // Supports only the calls that every GPU does.

  std::vector<EmulatedProfile> profiles;
  std::set<unsigned> fixed_instances;  // The ids of the GPU instances that the file lists.
  std::optional<bool> pending_mig_mode;
  bool hides_profiles = false;  // It lists its profiles only while MIG is on.
  bool is_monitored = false;    // Another program listens to it, so its mode cannot change.
  std::set<int> busy_starts;    // The instances that start at these slices are in use.
  int mig_uuid_seed = 0;
  std::set<std::string> kills_after;  // Names of NVML functions.
  std::set<std::string> failing;      // Names of NVML functions that say that the GPU is lost.
};

// The contents of an emulation file. docs/reference/emulation.md describes its fields.
struct Machine {
  std::vector<EmulatedGpu> gpus;  // Sorted by index.
  std::string driver_version;
  int cuda_version = 0;
  bool driver_loaded = true;
  std::string mig_state_file;
};

// Parses YAML or JSON. `file` is the name that error messages give.
Result<Machine> parse_machine(const std::string& text, const std::string& file);

}  // namespace kerf
