#include "scheduler/queue/job_size.h"

#include <limits>

namespace kerf {
namespace {

constexpr Millis kUnlimitedRunTime{std::numeric_limits<std::int64_t>::max()};

template <typename Unit>
void reduce_to_one(Amount<Unit>& amount) {
  amount = std::min(amount, Amount<Unit>(1));
}

}  // namespace

JobSize::JobSize(const Request& request, std::size_t members, std::optional<Millis> run_time,
                 std::int32_t priority)
    : amounts_{request.cpu.count(),
               request.memory.count(),
               request.gpu.each.count(),
               request.gpu.memory.count(),
               request.gpu.memory_part.count(),
               static_cast<std::int64_t>(members),
               run_time.value_or(kUnlimitedRunTime).count(),
               -std::int64_t{priority}} {}

void JobSize::apply_to(Request& request) const {
  request.cpu = MilliCpu(amounts_[kCpu]);
  request.memory = Bytes(amounts_[kMemory]);
  request.gpu.each = MilliGpu(amounts_[kGpuCompute]);
  request.gpu.memory = Bytes(amounts_[kGpuMemory]);
  request.gpu.memory_part = MilliGpu(amounts_[kGpuMemoryPart]);
}

std::optional<Millis> JobSize::run_time() const {
  const Millis time(amounts_[kRunTime]);
  return time != kUnlimitedRunTime ? std::optional(time) : std::nullopt;
}

// Zero stays zero, because a request for none of something is treated differently by quotas and by
// GpuDemand.
Request family_of(Request request) {
  reduce_to_one(request.cpu);
  reduce_to_one(request.memory);
  if (request.gpu.is_share()) reduce_to_one(request.gpu.each);
  reduce_to_one(request.gpu.memory);
  reduce_to_one(request.gpu.memory_part);
  return request;
}

}  // namespace kerf
