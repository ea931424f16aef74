#include "tools/explain/topology_room.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/containers.h"

namespace kerf {
namespace {

struct DomainSums {
  const Domain* domain = nullptr;
  int nodes = 0;  // Only those with GPUs count.
  int idle_nodes = 0;
  MilliGpu gpus;
  MilliGpu idle;

  DomainSums(const Ledger& ledger, const Domain& own) : domain(&own) {
    for (const Rank rank : own.ranks()) {
      const NodeId node = ledger.nodes().in_order()[rank];
      const int all = ledger.empty_state(node).idle_gpus;
      const int free = ledger.state(node).idle_gpus;
      nodes += ledger.node(node).gpus.empty() ? 0 : 1;
      idle_nodes += all > 0 && free == all ? 1 : 0;
      gpus += kWholeGpu * all;
      idle += kWholeGpu * free;
    }
  }
};

}  // namespace

std::vector<LevelRoom> room_by_level(const PlanningContext& planning) {
  const Topology& topology = planning.topology();
  std::vector<LevelRoom> rooms;
  for (const Topology::Level& level : topology.levels()) {
    rooms.push_back({level.names.front(), &level.domains});
  }
  for (const std::string& name : std::views::keys(planning.gangs().sizes().by_level())) {
    const TopologyLevel& level = topology.level(name);
    if (name.empty() || level.domains().empty() || contains(rooms, &level, &LevelRoom::level)) {
      continue;
    }
    rooms.push_back({name, &level});
  }
  for (LevelRoom& room : rooms) {
    for (const Domain& domain : room.level->domains()) {
      const DomainSums sums(planning.ledger(), domain);
      room.largest_gang = std::max(room.largest_gang, sums.idle);
      room.largest_domain = std::max(room.largest_domain, sums.gpus);
    }
  }
  return rooms;
}

void add_topology_tables(const PlanningContext& planning, CommandOutput& output) {
  CommandOutput::Table& levels = output.add_table(
      "levels", "By topology level", {"level", "domains", "largest_domain", "largest_gang_now"});
  for (const LevelRoom& room : room_by_level(planning)) {
    levels.rows.push_back(
        {room.name, room.level->domains().size(), room.largest_domain, room.largest_gang});
  }
  CommandOutput::Table& racks = output.add_table("racks", "By rack, the most idle first",
                                                 {"rack", "nodes", "idle_nodes", "gpus", "idle"});
  const TopologyLevel* level = planning.placement().packer->racks();
  if (level == nullptr) return;
  std::vector<DomainSums> all;
  for (const Domain& domain : level->domains()) all.emplace_back(planning.ledger(), domain);
  std::ranges::stable_sort(all, std::greater(), &DomainSums::idle);
  for (const DomainSums& one : all) {
    if (one.nodes == 0) continue;
    racks.rows.push_back({one.domain->value(), one.nodes, one.idle_nodes, one.gpus, one.idle});
  }
}

}  // namespace kerf
