#pragma once

#include <string>
#include <vector>

#include "scheduler/planning_context.h"
#include "tools/explain/command_output.h"

namespace kerf {

// What one level has room for, in whole GPUs of any model.
struct LevelRoom {
  std::string name;
  const TopologyLevel* level = nullptr;
  MilliGpu largest_gang;    // The most that are idle in one domain.
  MilliGpu largest_domain;  // The most that one domain has.
};

// The levels of the cluster's tree, the widest first, and then the other levels that gangs name.
std::vector<LevelRoom> room_by_level(const PlanningContext& planning);

// Adds the tables `levels` and `racks`. See DomainPacker::racks() for what counts as a rack.
void add_topology_tables(const PlanningContext& planning, CommandOutput& output);

}  // namespace kerf
