#include "scheduler/framework/job.h"

#include <algorithm>

namespace kerf {

std::int32_t Job::priority() const {
  std::int32_t lowest = first().pod->priority;
  for (const Member& member : required) lowest = std::min(lowest, member.pod->priority);
  return lowest;
}

std::optional<Millis> Job::run_time() const {
  Millis longest;
  for (const Member& member : required) {
    const auto& declared = member.pod->traits->tenancy->run_time;
    if (!declared) return std::nullopt;
    longest = std::max(longest, *declared);
  }
  return longest;
}

bool Job::has(PodId id) const {
  return std::ranges::count(required, id, &Member::id) +
             std::ranges::count(spares, id, &Member::id) >
         0;
}

bool Job::has_one_queue() const {
  return std::ranges::count(required, first().queue, &Member::queue) == std::ssize(required);
}

Amounts Job::cost(const Workbench& bench, const Measure::Card* card) const {
  const Measure& measure = bench.quota->measure();
  Amounts sum = measure.zero();
  for (const Member& member : required) {
    const Pod& pod = *member.pod;
    const Shape& shape = bench.placer->index().shape_of(pod.request);
    add_to(sum, card != nullptr && shape.accepts(card->id)
                    ? measure.on(*card, pod.request, *pod.traits)
                    : measure.least(pod.request, shape, *pod.traits));
  }
  return sum;
}

Pod kept_to(Pod pod, const std::vector<std::string>& model_names) {
  if (!model_names.empty() && !pod.request.gpu.is_none()) {
    pod.request = pod.request.only_on(model_names);
  }
  return pod;
}

}  // namespace kerf
