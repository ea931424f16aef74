#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/framework/job.h"

namespace kerf {

// How many GPUs each of the cluster's gangs wants within one domain, and of which level. It counts
// running gangs as well as waiting ones, since those show what will be asked for again.
class GangSizes {
 public:
  // A level, which is empty if the gang names none, and a number of GPUs.
  using Size = std::pair<std::string, MilliGpu>;

  // `sign` is 1 for a gang that is added, and -1 for one that is removed.
  void count(const Size& size, int sign);

  // For each level, the number of gangs of each size.
  const std::map<std::string, std::map<MilliGpu, int>>& by_level() const { return by_level_; }

 private:
  std::map<std::string, std::map<MilliGpu, int>> by_level_;
};

// Keeps whole domains free for large gangs. It puts each job where that least delays the time at
// which the domain could take such a gang. A job that ends no later than its neighbours causes no
// delay, so long jobs gather in a few domains, and the others become free all at once.
//
// It packs one level: the one in which the most gangs are confined, or else the racks. A gang is
// large if it wants more than half as many GPUs as the largest that fits in one domain.
class DomainPacker {
 public:
  // How many domains are compared for one job.
  static constexpr std::size_t kDomainsCompared = 32;

  DomainPacker(Placer& placer, const GangSizes& gang_sizes, const Millis& now)
      : placer_(&placer), gang_sizes_(&gang_sizes), now_(&now) {}

  // The packed level and the sizes of its large gangs. It is valid until the ledger changes.
  struct Goal {
    const Timeline* timeline = nullptr;
    std::vector<MilliGpu> large_sizes;  // The largest comes first.
  };
  // Absent if no gang would gain from packing.
  std::optional<Goal> goal() const;
  // The packed level, or else Topology::racks(). Null if that is the level of zones.
  const TopologyLevel* racks() const;

  // How much a job of this many GPUs and this run time would hold up large gangs in the domain.
  // Only the order of the results has a meaning.
  double delay_in(const Goal& goal, DomainId domain, MilliGpu gpus,
                  std::optional<Millis> run_time) const;

  // If `decision` puts a single pod on an idle node, returns the best of the idle nodes that the
  // scoring policy cannot tell from that one. So the nodes are packed as the policy wants.
  Decision improve(const Pod& pod, Decision decision) const;

 private:
  const TopologyLevel* packed_level(const std::string& name) const;

  Placer* placer_;
  const GangSizes* gang_sizes_;
  const Millis* now_;
};

}  // namespace kerf
