#include "scheduler/framework/job.h"

#include <algorithm>

namespace kerf {

std::int32_t Job::priority() const {
  std::int32_t lowest = first().pod->priority;
  for (const JobMember& member : required) lowest = std::min(lowest, member.pod->priority);
  return lowest;
}

std::optional<Millis> Job::run_time() const {
  Millis longest;
  for (const JobMember& member : required) {
    const auto& declared = member.pod->constraints->scheduling->run_time;
    if (!declared) return std::nullopt;
    longest = std::max(longest, *declared);
  }
  return longest;
}

bool Job::has_one_queue() const {
  return std::ranges::count(required, first().queue, &JobMember::queue) == std::ssize(required);
}

Amounts Job::cost(const PlacementContext& context, const CostModel::GpuType* gpu_type) const {
  const CostModel& cost_model = context.quota->cost_model();
  Amounts sum = cost_model.zero();
  for (const JobMember& member : required) {
    const Pod& pod = *member.pod;
    const Shape& shape = context.placer->index().shape_of(pod.request);
    add_to(sum, gpu_type != nullptr && shape.accepts(gpu_type->id)
                    ? cost_model.on(*gpu_type, pod.request, *pod.constraints)
                    : cost_model.least(pod.request, shape, *pod.constraints));
  }
  return sum;
}

Pod restricted_to_models(Pod pod, const std::vector<std::string>& model_names) {
  if (!model_names.empty() && !pod.request.gpu.is_none()) {
    pod.request = pod.request.only_on(model_names);
  }
  return pod;
}

}  // namespace kerf
