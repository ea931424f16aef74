#pragma once

#include <vector>

#include "scheduler/scoring/policies/kerf/supply_and_demand.h"

namespace kerf {

// How likely each resource is to run out before the cluster's GPUs do, from 0 to 1. It is 1 once
// the expected pods would need all of the resource, and falls off steeply below that.
struct Scarcity {
  double cpu = 0;
  double memory = 0;
  std::vector<double> models;  // By ModelId, for the pods that accept only some models.

  static Scarcity in(const SupplyAndDemand& supply_and_demand);
};

}  // namespace kerf
