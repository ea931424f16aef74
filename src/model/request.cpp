#include "model/request.h"

#include <algorithm>
#include <utility>

namespace kerf {

std::int32_t GpuDemand::mebibytes_of(Bytes gpu_memory) const {
  if (memory > Bytes()) return static_cast<std::int32_t>(memory.count() / kMebibyte.count());
  const MilliGpu part = memory_part > MilliGpu() ? memory_part : each;
  return static_cast<std::int32_t>(gpu_memory.count() / kMebibyte.count() * part.count() /
                                   kWholeGpu.count());
}

Request Request::kind_of_gpu() const {
  GpuDemand least = gpu.is_share() ? GpuDemand::share(MilliGpu(1)) : GpuDemand::whole(1);
  least.memory = gpu.memory;
  return {.gpu = least, .models = models, .pool = pool, .extras = extras};
}

MilliGpu Request::total_gpu() const {
  MilliGpu total = gpu.total();
  for (const GpuPart& part : extras->more_parts) total += part.demand.total();
  return total;
}

bool Request::has_share() const {
  return gpu.is_share() || std::ranges::any_of(extras->more_parts, [](const GpuPart& part) {
           return part.demand.is_share();
         });
}

Request Request::in_whole_gpus() const {
  Request whole = *this;
  GpuExtras more = *extras;
  const auto round_up = [&more](GpuDemand& demand, GpuPool& from) {
    if (from.is_claims()) return;
    more.min_memory = std::max(more.min_memory, demand.memory);
    demand = GpuDemand::whole(demand.count);
    if (from.is_shares()) from = from.of_any_model();
  };
  round_up(whole.gpu, whole.pool);
  for (GpuPart& part : more.more_parts) round_up(part.demand, part.pool);
  whole.extras = Shared(std::move(more));
  return whole;
}

Request Request::only_on(std::vector<std::string> model_names) const {
  GpuExtras narrowed = *extras;
  narrowed.model_names = std::move(model_names);
  Request request = *this;
  request.extras = Shared(std::move(narrowed));
  return request;
}

std::vector<Request> Request::by_gpu_part() const {
  std::vector<Request> requests(1 + extras->more_parts.size(), *this);
  for (std::size_t i = 1; i < requests.size(); ++i) {
    requests[i].gpu = extras->more_parts[i - 1].demand;
    requests[i].pool = extras->more_parts[i - 1].pool;
  }
  return requests;
}

}  // namespace kerf
