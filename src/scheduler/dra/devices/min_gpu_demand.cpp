#include "scheduler/dra/devices/min_gpu_demand.h"

#include <algorithm>
#include <tuple>

namespace kerf {

MinGpuDemand::MinGpuDemand(const DeviceRequest& device_request, const DeviceSelection& selection) {
  MinGpuDemand least;
  least.is_impossible_ = !selection.has_others();
  for (const auto& [group, count] : selection.gpus()) {
    const auto share = consumption_of(group.capacity, device_request.capacity);
    if (!share) continue;
    const GpuDemand part = gpu_part_of(group.shareable ? share : std::nullopt, group.memory);
    MinGpuDemand one;
    // Several shares may all be on one GPU.
    one.count_ = device_request.all || part.is_share() ? 1 : static_cast<int>(device_request.count);
    one.each_ = part.each;
    one.memory_ = kMebibyte * part.mebibytes_of(group.memory);
    one.all_memory_ = one.memory_ + kMebibyte > group.memory;
    one.models_ = {group.model};
    least = either(std::move(least), one);
  }
  is_impossible_ = least.is_impossible_;
  if (!device_request.admin) *this = std::move(least);
}

MinGpuDemand MinGpuDemand::either(MinGpuDemand a, const MinGpuDemand& b) {
  if (a.is_impossible_ || b.is_impossible_) return a.is_impossible_ ? b : a;
  a.models_.insert(b.models_.begin(), b.models_.end());
  a.count_ = std::min(a.count_, b.count_);
  a.each_ = std::min(a.each_, b.each_);
  a.memory_ = std::min(a.memory_, b.memory_);
  a.all_memory_ &= b.all_memory_;
  return a;
}

MinGpuDemand MinGpuDemand::both(MinGpuDemand a, const MinGpuDemand& b) {
  const bool is_impossible = a.is_impossible_ || b.is_impossible_;
  std::set<std::string> models = a.models_;
  models.insert(b.models_.begin(), b.models_.end());
  if (a.each_ == kWholeGpu && b.each_ == kWholeGpu) {
    const int count = a.count_ + b.count_;
    a = either(std::move(a), b);
    a.count_ = count;
  } else if (std::tie(a.each_, a.memory_) < std::tie(b.each_, b.memory_)) {
    a = b;
  }
  a.is_impossible_ = is_impossible;
  a.models_ = std::move(models);
  return a;
}

Request MinGpuDemand::added_to(Request request, std::size_t model_count) const {
  if (count_ == 0 || is_impossible_ || !request.gpu.is_none()) return request;
  request.gpu = {count_, each_, all_memory_ ? Bytes() : memory_};
  if (all_memory_ && request.gpu.is_share()) request.gpu.memory_part = kWholeGpu;
  request.pool = GpuPool::claims();
  if (models_.size() >= model_count) return request;
  return request.only_on({models_.begin(), models_.end()});
}

Request without_claim_demand(Request request) {
  if (!request.pool.is_claims()) return request;
  request.gpu = {};
  request.pool = GpuPool();
  return request.only_on({});
}

Request with_gpus_of(Request request, std::span<const ResourceClaimUse> claims) {
  request = without_claim_demand(std::move(request));
  if (!request.gpu.is_none()) return request;
  for (const ResourceClaimUse& use : claims) {
    if (!use.allocation) continue;
    for (const AllocatedDevice& device : (*use.allocation)->devices) {
      if (device.admin || device.gpu.empty()) continue;
      if (request.gpu.is_none()) {
        request.gpu = device.part;
        request.pool = GpuPool::claims();
      } else if (device.part.each >= request.gpu.each) {
        ++request.gpu.count;
      }
    }
  }
  return request;
}

}  // namespace kerf
