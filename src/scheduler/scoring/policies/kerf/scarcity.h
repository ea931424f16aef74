#pragma once

#include <vector>

#include "scheduler/scoring/policies/kerf/supply_and_demand.h"

namespace kerf {

// From 0 to 1: how likely each thing is to run out before the cluster's GPUs do. It is 1 once the
// expected pods would need all of it, and falls off steeply below that.
struct Scarcity {
  double cpu = 0;
  double memory = 0;
  std::vector<double> models;  // For the pods that can use no other.

  static Scarcity in(const SupplyAndDemand& supply_and_demand);
};

}  // namespace kerf
