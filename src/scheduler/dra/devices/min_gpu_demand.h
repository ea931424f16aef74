#pragma once

#include <set>
#include <span>
#include <string>

#include "model/resource_claim.h"
#include "scheduler/dra/devices/selection.h"

namespace kerf {

// The least that claims take of a node's GPUs, whichever devices they get. As part of a Request it
// lets the policy, quota, gangs and preemption treat a claim like any other way of asking.
class MinGpuDemand {
 public:
  MinGpuDemand() = default;
  MinGpuDemand(const DeviceRequest& ask, const DeviceSelection& selection);

  // For two alternatives, and for two requests.
  static MinGpuDemand either(MinGpuDemand a, const MinGpuDemand& b);
  static MinGpuDemand both(MinGpuDemand a, const MinGpuDemand& b);

  // Whether no device at all could serve. Then it is no alternative.
  bool is_impossible() const { return is_impossible_; }

  // `request` with the guide as its GPUs, unless it asks for some in another way. It names no
  // models if it has all `model_count` that there are.
  Request added_to(Request request, std::size_t model_count) const;

 private:
  bool is_impossible_ = false;
  int count_ = 0;  // Of different GPUs.
  MilliGpu each_;
  Bytes memory_;
  bool all_memory_ = true;
  std::set<std::string> models_;  // Of every GPU that it may get, also beyond the least.
};

// As it was before a guide was added.
Request without_claim_demand(Request request);

// The same for claims that have their devices.
Request with_gpus_of(Request request, std::span<const ResourceClaimUse> claims);

}  // namespace kerf
