#include "scheduler/framework/job.h"

#include <algorithm>

namespace kerf {

const JobMember& Job::first_waiting() const {
  const auto* found = std::ranges::find_if_not(required, is_an_absent_member, &JobMember::id);
  return found != required.end() ? *found : first();
}

bool Job::is_confined() const {
  const auto confines = [](const MemberGroup& group) {
    return group.is_required && !group.level.empty();
  };
  return !topology.required_level.empty() || std::ranges::any_of(groups, confines);
}

MilliGpu Job::total_gpu() const {
  MilliGpu total;
  for (const JobMember& member : required) total += member.pod->request.total_gpu();
  return total;
}

Job Job::reduced_to(const JobMember& member) const {
  Job alone{.required = {member},
            .topology = topology,
            .anchor = anchor,
            .has_gpus = has_gpus,
            .groups = groups,
            .neighbours = neighbours};
  if (member.pod->request.gpu.is_none()) alone.topology.one_model = false;
  return alone;
}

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

bool Job::has_reservations() const {
  return std::ranges::any_of(required,
                             [](const JobMember& member) { return !member.reservations.empty(); });
}

bool Job::has_other_choices() const {
  const auto is_flat = [](const GangNeed& need) { return need.tree.is_flat(); };
  return !extra_members.empty() && !(has_one_kind() && std::ranges::all_of(needs, is_flat));
}

bool Job::has_one_kind() const {
  const auto is_like_the_first = [this](const JobMember& member) {
    return are_alike(*member.pod, *first().pod);
  };
  return std::ranges::all_of(required, is_like_the_first) &&
         std::ranges::all_of(extra_members, is_like_the_first);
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

Request restricted_to_models(Request request, const std::vector<std::string>& model_names) {
  if (model_names.empty() || request.gpu.is_none()) return request;
  return request.only_on(model_names);
}

Pod restricted_to_models(Pod pod, const std::vector<std::string>& model_names) {
  pod.request = restricted_to_models(std::move(pod.request), model_names);
  return pod;
}

}  // namespace kerf
