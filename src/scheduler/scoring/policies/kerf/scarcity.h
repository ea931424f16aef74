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
  // By ModelId, how far the model's free fraction is below that of all GPUs, from 0 to 1. A model
  // that no pod names today may be the only one that tomorrow's pods accept.
  std::vector<double> depletion;

  static Scarcity in(const SupplyAndDemand& supply_and_demand);
};

}  // namespace kerf
