#include "k8s/objects/reservation_codec.h"

#include <algorithm>
#include <string>
#include <utility>

#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"

namespace kerf {
namespace {

constexpr Millis kDefaultLifetime{86'400'000};

ReservationOwner decode_owner(const Json& item) {
  item.reject_keys_other_than({"pod", "controller", "labelSelector"});
  ReservationOwner owner{.pod = item["pod"].text(),
                         .labels = decode_label_selector(item["labelSelector"])};
  if (const Json controller = item["controller"]; controller.exists()) {
    owner.controller = {controller["kind"].text(), controller["name"].text()};
  }
  if (owner == ReservationOwner()) item.reject("names no pod, controller or labelSelector.");
  return owner;
}

ReservationSpec decode_reservation_spec(const Json& spec, Millis created) {
  spec.reject_keys_other_than({"template", "owners", "lifetime", "allocateOnce", "unschedulable",
                               "node", "gpus", "movingFrom", "startTime"});
  ReservationSpec result{.once = spec["allocateOnce"].boolean(true),
                         .unschedulable = spec["unschedulable"].boolean(),
                         .moving_from = spec["movingFrom"].text(),
                         .begins = read_optional_time(spec["startTime"])};
  std::ranges::transform(spec["owners"].items(), std::back_inserter(result.owners), decode_owner);
  if (result.owners.empty()) spec["owners"].reject("is missing or empty.");
  const Millis lifetime = read_duration(spec["lifetime"]).value_or(kDefaultLifetime);
  if (lifetime > Millis()) result.expires = result.begins.value_or(created) + lifetime;
  return result;
}

void restrict_to_node_and_gpus(const Json& spec, Request& request, PodConstraints& constraints) {
  if (spec["node"].exists()) {
    Affinity affinity = *constraints.affinity;
    affinity.node_terms = {NodeSelectorTerm{
        .name = {{"metadata.name", Requirement::Operator::kIn, {spec["node"].text()}}}}};
    constraints.affinity = Shared(std::move(affinity));
  }
  if (!spec["gpus"].items().empty()) {
    GpuExtras extras = *request.extras;
    extras.uuids = spec["gpus"].texts();
    request.extras = Shared(std::move(extras));
  }
}

}  // namespace

PodObject decode_reservation(const Json& object) {
  const Json metadata = object["metadata"];
  const Json status = object["status"];
  const Json pod_template = object["spec"]["template"];
  PodObject result = decode_pod(pod_template);
  Pod& pod = result.pod;
  if (pod.request.cpu == MilliCpu() && pod.request.memory == Bytes() &&
      pod.constraints->resources.empty()) {
    pod_template.reject("asks for nothing.");
  }
  pod.name = metadata["name"].text();
  pod.created = read_timestamp(metadata["creationTimestamp"]);
  result.uid = metadata["uid"].text();
  // A Reservation in a file may have no UID.
  if (result.uid.empty()) result.uid = namespaced_name_of(object);

  PodConstraints constraints = *pod.constraints;
  if (!std::exchange(constraints.resource_claims, {}).empty()) {
    pod.hold = {Reason::kUnsupported,
                "A Reservation cannot have resourceClaims. Reserve the GPUs in its containers' "
                "limits; a pod with a claim can take those."};
  }
  constraints.name_space = namespace_of(object);
  constraints.uid = result.uid;
  SchedulingPolicy scheduling{.queue = metadata["labels"][names::kQueueLabel].text(),
                              .reservation = decode_reservation_spec(object["spec"], pod.created)};
  if (scheduling.queue.empty()) {
    scheduling.queue = constraints.scheduling->queue;
    scheduling.queue_is_optional = constraints.scheduling->queue_is_optional;
  }
  scheduling.may_preempt = scheduling.reservation->moving_from.empty();
  restrict_to_node_and_gpus(object["spec"], pod.request, constraints);
  constraints.scheduling = Shared(std::move(scheduling));
  pod.constraints = Shared(std::move(constraints));

  const std::string phase = status["phase"].text();
  result.resource_version = metadata["resourceVersion"].text();
  result.scheduler_name = names::kScheduler;
  result.node_name = status["nodeName"].text();
  result.finished = !phase.empty() && phase != "Pending" && phase != "Available";
  result.bound_at = pod.created;
  if (status["gpus"].exists()) result.grants = decode_gpu_grants(status["gpus"]);
  for (const Json& condition : status["conditions"].items()) {
    if (condition["status"].text() == "True") {
      result.bound_at =
          parse_timestamp(condition["lastTransitionTime"].text()).value_or(pod.created);
    }
    if (condition["status"].text() != "False") continue;
    result.why_unscheduled = {condition["reason"].text(), condition["message"].text()};
  }
  return result;
}

}  // namespace kerf
