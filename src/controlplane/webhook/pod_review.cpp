#include "controlplane/webhook/pod_review.h"

#include <algorithm>
#include <cstdint>

#include "base/containers.h"
#include "base/text.h"
#include "controlplane/webhook/pod_patch.h"
#include "k8s/dialects/dialects.h"
#include "k8s/fields/names.h"
#include "k8s/fields/unknown_keys.h"
#include "k8s/objects/pod_limits.h"

namespace kerf {
namespace {

bool has_share(const PodObject& pod) {
  return std::ranges::any_of(pod.gpu_containers, [](const GpuContainer& container) {
    return container.request.resource == names::kShareResource;
  });
}

bool has_own_share(const PodObject& pod) {
  return std::ranges::any_of(pod.gpu_containers, [](const GpuContainer& container) {
    const std::vector<std::string>& resources = container.request.written_as;
    return !resources.empty() && resources.front().starts_with("kerf.dev/");
  });
}

bool has_dialect_filter(const GpuExtras& extras) {
  return !extras.name_fragments.empty() || !extras.banned_name_fragments.empty() ||
         !extras.uuids.empty() || !extras.banned_uuids.empty();
}

bool is_of_own_gang(const PodObject& pod) {
  return pod.pod.constraints->labels.find(names::kGangLabel) != nullptr;
}

std::string scheduler_of(const PodObject& pod) {
  return pod.scheduler_name.empty() ? "default-scheduler" : pod.scheduler_name;
}

bool has_kerfs_own_keys(const Json& metadata) {
  const auto is_own = [](const auto& field) { return field.first.starts_with("kerf.dev/"); };
  return std::ranges::any_of(metadata["labels"].fields(), is_own) ||
         std::ranges::any_of(metadata["annotations"].fields(), is_own);
}

// Why a pod would go to Kerf, from the weakest reason to the strongest. The stronger the reason,
// the more readily a faulty pod is denied instead of being left to its scheduler.
enum class Interest : std::uint8_t {
  kNone,
  kFollowsWorkload,  // The pod has no GPU, and only follows its workload or its namespace.
  kWholeGpus,        // The pod requests whole GPUs, which its own scheduler can place too.
  kDialect,          // The pod uses the terms of another GPU scheduler, which may be gone.
  kOwnNames,         // The pod requests a share or a gang in Kerf's terms, which only Kerf reads.
  kNamesKerf,
};

// Whether Kerf ever takes pods from this scheduler.
bool may_take_from(const std::string& scheduler, const WebhookOptions& options) {
  return contains(options.take_from, scheduler) || scheduler == "default-scheduler" ||
         is_dialect_scheduler(scheduler);
}

// Whether the other pods of this pod's workload go to Kerf, judging by its owners and its gang.
// `is_listed` says whether the pod's scheduler is in WebhookOptions::take_from.
bool is_in_a_workload_of_kerfs(const PodObject& pod, bool is_listed, ObjectReader& reader) {
  const OwnerChain chain = reader.owners_of(pod);
  if (std::ranges::any_of(chain.owners, &Owner::requests_gpus_as_only_kerf_can)) return true;
  if (is_listed && (std::ranges::any_of(chain.owners, &Owner::requests_gpus) ||
                    chain.settings().wants_a_gang == true)) {
    return true;
  }
  // An owner with one template, such as a launcher's Job, may be only a part of the gang.
  const Owner* owner = chain.gang_owner();
  const bool shows_all_members = owner != nullptr && owner->roles.size() > 1;
  if (shows_all_members || pod.pod.constraints->scheduling->gang.empty()) return false;
  // Nothing says what the other members of this gang request. If one of them goes to Kerf, this pod
  // has to go too. But Volcano must not lose a member of a gang that it will schedule.
  return is_listed ||
         (pod.scheduler_name == "volcano" && pod.gpu_containers.empty() && reader.lacks_volcano());
}

Interest interest_by_workload(const PodObject& pod, const WebhookOptions& options,
                              ObjectReader* reader) {
  const std::string scheduler = scheduler_of(pod);
  if (reader == nullptr || !pod.node_name.empty() || !may_take_from(scheduler, options)) {
    return Interest::kNone;
  }
  const bool is_listed = contains(options.take_from, scheduler);
  const bool may_be_a_member =
      !pod.pod.constraints->scheduling->gang.empty() ||
      (pod.controller.kind != "ReplicaSet" && pod.controller.kind != "DaemonSet");
  const bool follows =
      (may_be_a_member && is_in_a_workload_of_kerfs(pod, is_listed, *reader)) ||
      ((is_listed || scheduler == "default-scheduler") && reader->gives_all_pods(pod.name_space()));
  return follows ? Interest::kFollowsWorkload : Interest::kNone;
}

Interest interest_in(const Json& object, const PodObject& pod, bool is_faulty,
                     const WebhookOptions& options, ObjectReader* reader) {
  const bool has_faulty_annotation = is_faulty && has_annotated_request(object);
  if (pod.gpu_containers.empty() && !has_faulty_annotation && !is_of_own_gang(pod)) {
    return interest_by_workload(pod, options, reader);
  }
  const std::string scheduler = scheduler_of(pod);
  if (scheduler == names::kScheduler) return Interest::kNamesKerf;
  if (!may_take_from(scheduler, options)) return Interest::kNone;
  if (has_own_share(pod) || is_of_own_gang(pod)) return Interest::kOwnNames;
  if (pod.dialect() != nullptr || has_faulty_annotation ||
      has_dialect_filter(*pod.pod.request.extras)) {
    return Interest::kDialect;
  }
  if (contains(options.take_from, scheduler)) return Interest::kWholeGpus;
  return interest_by_workload(pod, options, reader) == Interest::kNone ? Interest::kNone
                                                                       : Interest::kWholeGpus;
}

// Returns why a pod's requests contradict each other, although each value is valid in itself.
std::optional<std::string> contradiction_in(const PodObject& pod) {
  if (has_share(pod) && !pod.node_name.empty()) {
    return "A pod with a GPU share cannot have spec.nodeName, since the scheduler chooses its GPU. "
           "Use a nodeSelector on kubernetes.io/hostname.";
  }
  const auto twice = std::ranges::adjacent_find(pod.gpu_containers, {}, &GpuContainer::name);
  if (twice == pod.gpu_containers.end()) return std::nullopt;
  const auto spelling_of = [](const ContainerGpuRequest& request) {
    return request.dialect.empty() ? request.resource : request.dialect;
  };
  return fmt::format("The container {} asks for GPUs both as {} and as {}. Keep one.",
                     in_quotes(twice->name), spelling_of(twice->request),
                     spelling_of(std::next(twice)->request));
}

// The decision about a pod, which the mutating and the validating review share.
struct Verdict {
  bool goes_to_kerf = false;
  Review review;

  static Verdict refuse(std::string why) { return {false, {std::move(why)}}; }
  static Verdict leave(const PodObject& pod, const std::string& why) {
    return {false,
            {.warnings = {fmt::format("The pod stays with {}. {}", scheduler_of(pod), why)}}};
  }
};

Verdict verdict_for(const Json& object, const PodObject& pod, const WebhookOptions& options,
                    const ClusterFeatures& cluster, ObjectReader* reader) {
  const auto problem = object.take_problem();
  const Interest interest = interest_in(object, pod, problem.has_value(), options, reader);
  if (interest == Interest::kNone) {
    if (!has_own_share(pod)) return {};
    return Verdict::refuse(
        fmt::format("Only Kerf can place {}, but spec.schedulerName is {}. Set it to kerf.",
                    names::kShareResource, in_quotes(pod.scheduler_name)));
  }
  if (problem) {
    if (interest == Interest::kFollowsWorkload ||
        (interest == Interest::kWholeGpus && !has_kerfs_own_keys(object["metadata"]))) {
      return Verdict::leave(pod, "Kerf cannot read it: " + problem->message);
    }
    return Verdict::refuse(problem->message);
  }
  if (const auto contradiction = contradiction_in(pod);
      contradiction && interest > Interest::kWholeGpus) {
    return Verdict::refuse(*contradiction);
  }
  const auto limitation = limitation_for(pod.pod, cluster);
  if (!limitation) return {true};
  const std::string& why = limitation->hold.message;
  if (interest < Interest::kOwnNames) return Verdict::leave(pod, why);
  if (interest == Interest::kOwnNames && limitation->is_certain) {
    return Verdict::refuse("The pod asks for a share or a gang that only Kerf can place. " + why);
  }
  return {true, {.warnings = {why}}};
}

PodObject decode_new_pod(const Json& object, const ReviewContext& context) {
  PodObject pod = decode_pod(object);
  if (context.name_space.empty() || pod.name_space() == context.name_space) return pod;
  PodConstraints constraints = *pod.pod.constraints;
  constraints.name_space = context.name_space;
  pod.pod.constraints = Shared(std::move(constraints));
  return pod;
}

}  // namespace

Review mutate_pod(const Json& object, const WebhookOptions& options, const ClusterFeatures& cluster,
                  const ReviewContext& context) {
  PodObject pod = decode_new_pod(object, context);
  const Verdict verdict = verdict_for(object, pod, options, cluster, context.reader);
  // A pod with too many containers will never run, and its patch would be many times its size.
  const bool needs_patch = verdict.goes_to_kerf && !has_too_many_containers(object);
  // The toleration and the runtime class depend on the vendor, which an owner may name.
  if (needs_patch && context.reader != nullptr && has_share(pod) &&
      !pod.pod.request.extras->names_vendor) {
    context.reader->owners_of(pod).settings().apply_gpu_choice(pod.explicit_settings,
                                                               pod.pod.request);
  }
  // The warnings come from the validating review alone, so that each is shown once.
  return {verdict.review.denial, {}, needs_patch ? patch_for(object, pod, options) : ""};
}

Review validate_pod(const Json& object, const WebhookOptions& options,
                    const ClusterFeatures& cluster, const ReviewContext& context) {
  const PodObject pod = decode_new_pod(object, context);
  auto [goes_to_kerf, review] = verdict_for(object, pod, options, cluster, context.reader);
  if (!goes_to_kerf) return review;
  append(review.warnings, unknown_key_warnings(object["metadata"]));
  const ContainerSpecs specs(object);
  for (const GpuContainer& container : pod.gpu_containers) {
    if (!sets_visible_devices(specs.of(container))) continue;
    review.warnings.push_back(fmt::format(
        "The container {} sets NVIDIA_VISIBLE_DEVICES, which overrides the GPUs chosen for it.",
        in_quotes(container.name)));
  }
  return review;
}

}  // namespace kerf
