#pragma once

#include <set>
#include <span>
#include <string>

#include "model/resource_claim.h"
#include "scheduler/dra/devices/selection.h"

namespace kerf {

// The least that ResourceClaims take of a node's GPUs, whichever devices they get. As part of a
// Request, it lets scoring, quota, gangs and preemption treat a claim like any other GPU request.
class MinGpuDemand {
 public:
  MinGpuDemand() = default;
  MinGpuDemand(const DeviceRequest& device_request, const DeviceSelection& selection);

  // either() combines two alternatives of one request, and both() combines two requests.
  static MinGpuDemand either(MinGpuDemand a, const MinGpuDemand& b);
  static MinGpuDemand both(MinGpuDemand a, const MinGpuDemand& b);

  // Whether no published device could serve the request. either() ignores such an alternative.
  bool is_impossible() const { return is_impossible_; }

  // Returns `request` with this demand as its GPUs, unless it already requests GPUs in another way.
  // The result is restricted to models only if the demand allows fewer than `model_count`.
  Request added_to(Request request, std::size_t model_count) const;

 private:
  bool is_impossible_ = false;
  int count_ = 0;  // The number of different GPUs.
  MilliGpu each_;
  Bytes memory_;
  bool all_memory_ = true;
  std::set<std::string> models_;  // The models of all GPUs that the claims may get.
};

// Undoes MinGpuDemand::added_to().
Request without_claim_demand(Request request);

// Returns `request` with the GPUs that its allocated `claims` hold, unless it requests GPUs in
// another way.
Request with_gpus_of(Request request, std::span<const ResourceClaimUse> claims);

}  // namespace kerf
