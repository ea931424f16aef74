#include "k8s/objects/pod_codec.h"

#include <limits>

#include "k8s/dialects/preemption_marks.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/constraints_codec.h"
#include "k8s/objects/pod_limits.h"
#include "k8s/objects/scheduling_policy_codec.h"
#include "k8s/objects/unsupported_pods.h"

namespace kerf {
namespace {

Explanation decode_why_unscheduled(const Json& status) {
  for (const Json& condition : status["conditions"].items()) {
    if (condition["type"].text() == "PodScheduled" && condition["status"].text() == "False") {
      return {condition["reason"].text(), condition["message"].text(),
              status["nominatedNodeName"].text()};
    }
  }
  return {};
}

Millis decode_bound_at(const Json& pod) {
  std::string time = pod["status"]["startTime"].text();
  for (const Json& condition : pod["status"]["conditions"].items()) {
    if (condition["type"].text() == "PodScheduled") time = condition["lastTransitionTime"].text();
  }
  if (time.empty()) time = pod["metadata"]["creationTimestamp"].text();
  return parse_timestamp(time).value_or(Millis());
}

}  // namespace

std::vector<std::string> PodObject::gpu_uuids() const {
  std::vector<std::string> granted = uuids_by_part(gpu_containers, grants);
  if (granted.empty()) return peer_gpus.uuids;
  return granted;
}

BoundPod PodObject::as_bound_pod() const {
  BoundPod bound_pod{node_name,    pod.request, gpu_uuids(),    pod.constraints, false,
                     pod.priority, bound_at,    binding_record, pod.name};
  bound_pod.starting = !gpu_containers.empty() && bound_pod.gpu_uuids.empty() && pending;
  bound_pod.pending = pending;
  merge_excess_gpu_parts(bound_pod);
  return bound_pod;
}

const std::string* PodObject::dialect() const {
  for (const GpuContainer& container : gpu_containers) {
    if (!container.request.dialect.empty()) return &container.request.dialect;
  }
  return nullptr;
}

Hold hold_for_scheduling_gates() {
  return {Reason::kUnsupported,
          "It has scheduling gates. No scheduler looks at it until they are removed."};
}

PodObject decode_pod(const Json& object) {
  using Priority = std::numeric_limits<std::int32_t>;
  const Json metadata = object["metadata"];
  const Json spec = object["spec"];
  const Json status = object["status"];
  const std::string admission = metadata["annotations"][names::kAdmissionAnnotation].text();
  const std::string phase = status["phase"].text();

  PodRequest requested = decode_pod_request(object);
  requested.request.tolerations = decode_tolerations(spec["tolerations"]);
  PeerGpus peer_gpus = decode_peer_gpus(object, requested.gpu_containers);
  PodConstraints constraints = decode_pod_constraints(object);
  std::optional<Hold> hold = hold_for_size(object, requested, constraints);
  if (!hold) hold = hold_for_unsupported(object, requested);
  constraints.resources = std::move(requested.resources);

  return {
      .pod = {.name = metadata["name"].text(),
              .request = std::move(requested.request),
              .priority = static_cast<std::int32_t>(
                  spec["priority"].integer(Priority::min(), Priority::max())),
              .created = read_timestamp(metadata["creationTimestamp"]),
              .hold = std::move(hold),
              .constraints = Shared(std::move(constraints)),
              .nominated_node = status["nominatedNodeName"].text()},
      .uid = metadata["uid"].text(),
      .resource_version = metadata["resourceVersion"].text(),
      .scheduler_name = spec["schedulerName"].text(),
      .node_name = spec["nodeName"].text(),
      .finished = phase == "Succeeded" || phase == "Failed",
      .started = status["startTime"].exists(),
      .pending = phase == "Pending",
      .gated = !spec["schedulingGates"].items().empty(),
      .gpu_containers = std::move(requested.gpu_containers),
      .grants = decode_gpus_annotation(metadata["annotations"][names::kGpusAnnotation].text()),
      .why_unscheduled = decode_why_unscheduled(status),
      .bound_at = spec["nodeName"].exists() ? decode_bound_at(object) : Millis(),
      .binding_record = Shared(decode_binding_record(admission)),
      .peer_gpus = std::move(peer_gpus),
      .controller = decode_controller(object),
      .explicit_settings = {marked_preemptibility(metadata),
                            metadata["annotations"][names::kRunTimeAnnotation].exists(),
                            metadata["annotations"][names::kMovableAnnotation].exists(),
                            spec["nodeName"].exists() ? decode_settings_at_binding(admission)
                                                      : std::nullopt,
                            metadata["annotations"][names::kCpuBurstAnnotation].exists(),
                            metadata["annotations"][names::kNoticeAnnotation].exists(),
                            metadata["annotations"][names::kIsolationAnnotation].exists()},
      .failed = phase == "Failed",
  };
}

}  // namespace kerf
