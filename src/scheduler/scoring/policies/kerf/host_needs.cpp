#include "scheduler/scoring/policies/kerf/host_needs.h"

#include <cmath>
#include <map>

namespace kerf {
namespace {

struct HostSamples {
  std::vector<std::pair<double, double>> cpus;
  std::vector<std::pair<double, double>> memories;
  double weight = 0;

  void add(const Request& request, double per, double its_weight) {
    cpus.emplace_back(static_cast<double>(request.cpu.count()) / per, its_weight);
    memories.emplace_back(static_cast<double>(request.memory.count()) / per, its_weight);
    weight += its_weight;
  }
};

bool is_large(const Expected& demand) {
  return demand.request->gpu.count > 1 && !demand.request->gpu.is_share();
}

}  // namespace

HostNeeds::HostNeeds(const SupplyAndDemand& supply_and_demand) {
  double all_gpu = 0;
  double all_pods = 0;
  double large_gpu = 0;
  for (const Expected& demand : supply_and_demand.demands) {
    all_gpu += demand.pods * demand.size();
    all_pods += demand.pods;
    if (is_large(demand)) large_gpu += demand.pods * demand.size();
  }
  HostSamples per_gpu;
  HostSamples small;
  std::map<int, HostSamples> large;
  for (const Expected& demand : supply_and_demand.demands) {
    const double gpu = demand.pods * demand.size();
    per_gpu.add(*demand.request, demand.size(), gpu / all_gpu);
    mean_cpu_per_gpu_ += demand.pods * static_cast<double>(demand.request->cpu.count()) / all_gpu;
    if (is_large(demand)) {
      large[demand.request->gpu.count].add(*demand.request, 1,
                                           gpu / std::sqrt(all_gpu * large_gpu));
    } else {
      small.add(*demand.request, 1, demand.pods / all_pods);
    }
  }
  cpu_per_gpu_ = TailTable(per_gpu.cpus);
  memory_per_gpu_ = TailTable(per_gpu.memories);
  cpus_ = TailTable(small.cpus);
  memories_ = TailTable(small.memories);
  for (const auto& [gpus, pods] : large) {
    large_.push_back({gpus, pods.weight, TailTable(pods.cpus), TailTable(pods.memories)});
  }
}

}  // namespace kerf
