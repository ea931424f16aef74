#include "scheduler/scoring/policies/kerf/scarcity.h"

#include <algorithm>
#include <numeric>

namespace kerf {

namespace {

double scarcity_at(double needed, double free) {
  const double pressure = needed < free ? needed / free : 1;
  return pressure * pressure * pressure * pressure;
}

std::vector<double> depletion_in(const SupplyAndDemand& supply_and_demand) {
  // A model may be this far behind, or else a small cluster would have all its nodes broken up.
  constexpr double kSlack = 16'000;
  const std::vector<double>& free = supply_and_demand.free;
  const std::vector<double>& capacity = supply_and_demand.capacity;
  const double all_free = std::accumulate(free.begin(), free.end(), 0.0);
  const double all = std::accumulate(capacity.begin(), capacity.end(), 0.0);
  std::vector<double> depletion(free.size());
  for (std::size_t model = 0; model < free.size(); ++model) {
    const double even = all_free * capacity[model] / std::max(all, 1.0);
    if (free[model] + kSlack < even) depletion[model] = 1 - ((free[model] + kSlack) / even);
  }
  return depletion;
}

}  // namespace

Scarcity Scarcity::in(const SupplyAndDemand& supply_and_demand) {
  const auto& lists = supply_and_demand.model_lists;
  std::vector<double> demand(lists.size());
  for (const Expected& one : supply_and_demand.demands) demand[one.models] += one.pods * one.size();
  const double all_demand = std::accumulate(demand.begin(), demand.end(), 1e-9);
  const double all_free =
      std::accumulate(supply_and_demand.free.begin(), supply_and_demand.free.end(), 1.0);

  const double fills = all_free / all_demand;  // How many times the mix would fill the GPUs.
  Scarcity scarcity{
      scarcity_at(fills * supply_and_demand.expected_cpu, supply_and_demand.free_cpu),
      scarcity_at(fills * supply_and_demand.expected_memory, supply_and_demand.free_memory),
      std::vector<double>(supply_and_demand.free.size()), depletion_in(supply_and_demand)};
  for (const std::vector<bool>& list : lists) {
    double confined = 0;
    for (std::size_t other = 0; other < lists.size(); ++other) {
      if (std::ranges::equal(lists[other], list, std::less_equal())) confined += demand[other];
    }
    double free = 1;
    for (std::size_t model = 0; model < list.size(); ++model) {
      free += list[model] ? supply_and_demand.free[model] : 0;
    }
    // Pods that accept every free GPU make no model scarcer than another.
    if (free >= all_free) continue;
    for (std::size_t model = 0; model < list.size(); ++model) {
      if (list[model]) {
        scarcity.models[model] =
            std::max(scarcity.models[model], scarcity_at(fills * confined, free));
      }
    }
  }
  return scarcity;
}

}  // namespace kerf
