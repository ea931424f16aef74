#pragma once

#include <map>
#include <set>
#include <string>

#include "agent/config.h"
#include "agent/enforcement.h"
#include "agent/resources.h"
#include "gpu/driver_files.h"

namespace kerf {

// What is wrong, by the UUID of a GPU or MIG instance.
using Faults = std::map<std::string, std::string>;

// All that the node offers at one moment. It is never changed, only replaced.
struct Offering {
  AgentConfig config;
  Discovery discovery;
  Faults faults;
  ResourcePlan plan;
  DriverFiles files;
  std::vector<HostFile> imex_nodes;
  std::set<std::string> mps_folders_down;
  Enforcement enforcement;

  static Offering of(AgentConfig config, Discovery discovery, Faults faults,
                     Enforcement enforcement = {});

  bool is_healthy(const Offer& offer) const;

  bool operator==(const Offering&) const = default;
};

DriverRoots driver_roots(const AgentConfig& config);

// Whether NVIDIA's MPS control daemon has started for that folder.
bool is_mps_running(const AgentConfig& config, const std::string& mps_folder);

}  // namespace kerf
