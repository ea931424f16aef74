#include "admission/pod_review.h"

#include <algorithm>

#include "admission/pod_patch.h"
#include "base/text.h"
#include "codec/dialects.h"
#include "codec/names.h"

namespace kerf {
namespace {

bool has_share(const PodObject& pod) {
  return std::ranges::any_of(pod.gpu_containers, [](const GpuContainer& container) {
    return container.ask.resource == names::kShareResource;
  });
}

bool has_dialect_filter(const GpuExtras& extras) {
  return !extras.name_fragments.empty() || !extras.banned_name_fragments.empty() ||
         !extras.uuids.empty() || !extras.banned_uuids.empty();
}

bool is_of_own_gang(const PodObject& pod) {
  return pod.pod.traits->labels.find(names::kGangLabel) != nullptr;
}

bool is_for_kerf(const PodObject& pod, const WebhookOptions& options) {
  const std::string scheduler =
      pod.scheduler_name.empty() ? "default-scheduler" : pod.scheduler_name;
  if (scheduler == names::kScheduler) return true;
  const bool is_listed = std::ranges::count(options.take_from, scheduler) > 0;
  if (pod.dialect() != nullptr || has_share(pod) || is_of_own_gang(pod) ||
      has_dialect_filter(*pod.pod.request.extras)) {
    return is_listed || scheduler == "default-scheduler" || is_dialect_scheduler(scheduler);
  }
  // Where it is, a pod that Kerf would keep waiting can run. And another system's gang may have
  // members without GPUs, which would stay behind.
  return is_listed && !pod.pod.hold && pod.pod.traits->tenancy->gang.empty();
}

// Absent for a pod that is none of Kerf's business.
std::optional<Review> check(const Json& object, const PodObject& pod,
                            const WebhookOptions& options) {
  const auto problem = object.take_problem();
  const bool asks_badly = problem && problem->message.find("gpu") != std::string::npos;
  if (pod.gpu_containers.empty() && !asks_badly && !is_of_own_gang(pod)) return std::nullopt;
  if (!is_for_kerf(pod, options)) {
    if (!has_share(pod) || pod.dialect() != nullptr) return std::nullopt;
    return Review{
        fmt::format("Only Kerf can place {}, but spec.schedulerName is {}. Set it to kerf.",
                    names::kShareResource, in_quotes(pod.scheduler_name))};
  }
  if (problem) return Review{problem->message};
  if (has_share(pod) && !pod.node_name.empty()) {
    return Review{
        "A pod with a GPU share cannot have spec.nodeName, since the scheduler chooses its GPU. "
        "Use "
        "a nodeSelector on kubernetes.io/hostname."};
  }
  const auto twice = std::ranges::adjacent_find(pod.gpu_containers, {}, &GpuContainer::name);
  const auto way_of = [](const GpuAsk& ask) {
    return ask.dialect.empty() ? ask.resource : ask.dialect;
  };
  if (twice != pod.gpu_containers.end()) {
    return Review{fmt::format("The container {} asks for GPUs both as {} and as {}. Keep one.",
                              in_quotes(twice->name), way_of(twice->ask),
                              way_of(std::next(twice)->ask))};
  }
  return Review();
}

}  // namespace

Review mutate_pod(const Json& object, const WebhookOptions& options) {
  const PodObject pod = decode_pod(object);
  std::optional<Review> review = check(object, pod, options);
  if (review && !review->denial) review->patch = patch_for(object, pod, options);
  return review.value_or(Review());
}

Review validate_pod(const Json& object, const WebhookOptions& options) {
  const PodObject pod = decode_pod(object);
  std::optional<Review> review = check(object, pod, options);
  if (!review || review->denial) return review.value_or(Review());
  if (pod.pod.hold) review->warnings.push_back(pod.pod.hold->message);
  for (const GpuContainer& container : pod.gpu_containers) {
    if (!sets_visible_devices(spec_of(object, container))) continue;
    review->warnings.push_back(fmt::format(
        "The container {} sets NVIDIA_VISIBLE_DEVICES, which overrides the GPUs chosen for it.",
        in_quotes(container.name)));
  }
  return *review;
}

}  // namespace kerf
