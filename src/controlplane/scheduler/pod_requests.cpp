#include "controlplane/scheduler/pod_requests.h"

#include "base/json_output.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/object_kinds.h"
#include "k8s/objects/scheduling_policy_codec.h"

namespace kerf {
namespace {

std::string path_of(const PodObject& pod) {
  return path_in_namespace(pod.name_space(), "pods", pod.pod.name);
}

}  // namespace

HttpRequest binding_request(const PodObject& pod, const std::string& node, const GpuGrants& grants,
                            const BindingRecord& binding_record, const Fence& fence,
                            const std::string& cpu_burst) {
  JsonValue annotations = {{names::kGpusAnnotation, encode_gpus_annotation(grants)}};
  // A pod with an owner gets a record in any case, and one that was restored from a backup may
  // carry an old record, which must be overwritten.
  const SchedulingPolicy& policy = *pod.pod.constraints->scheduling;
  if (!pod.controller.kind.empty() || !policy.gang.empty() || !policy.workload.kind.empty() ||
      binding_record != BindingRecord() || !pod.binding_record.is_default()) {
    annotations[std::string(names::kAdmissionAnnotation)] = encode_binding_record(
        binding_record,
        SettingsAtBinding{policy.queue, policy.queue_is_optional, policy.preemptibility});
  }
  if (!cpu_burst.empty() && !pod.explicit_settings.has_cpu_burst) {
    annotations[std::string(names::kCpuBurstAnnotation)] = cpu_burst;
  }
  if (!fence.term.empty()) annotations[std::string(names::kTermAnnotation)] = fence.term;
  const JsonValue binding = {
      {"apiVersion", "v1"},
      {"kind", "Binding"},
      {"target", {{"kind", "Node"}, {"name", node}}},
      {"metadata",
       {{"name", pod.pod.name}, {"uid", pod.uid}, {"annotations", std::move(annotations)}}}};
  HttpRequest request = json_request("POST", path_of(pod) + "/binding", to_json_text(binding));
  set_server_timeout(request, fence.timeout);
  return request;
}

HttpRequest unscheduled_condition_request(const PodObject& pod, const Explanation& why,
                                          Millis now) {
  JsonValue condition = {{"type", "PodScheduled"},
                         {"status", "False"},
                         {"reason", why.reason},
                         {"message", why.message}};
  if (pod.why_unscheduled.reason.empty()) condition["lastTransitionTime"] = format_timestamp(now);
  JsonValue status = {{"conditions", JsonValue::array({condition})}};
  if (why.nominated_node != pod.pod.nominated_node) {
    status["nominatedNodeName"] = why.nominated_node;
  }
  return strategic_merge_patch(
      path_of(pod) + "/status",
      to_json_text(
          {{"metadata", {{"resourceVersion", pod.resource_version}}}, {"status", status}}));
}

HttpRequest nomination_request(const ObjectRef& pod, const std::string& node) {
  return merge_patch(
      path_in_namespace(pod.name_space, "pods", pod.name) + "/status",
      to_json_text({{"metadata", {{"uid", pod.uid}}}, {"status", {{"nominatedNodeName", node}}}}));
}

HttpRequest eviction_warning_request(const ObjectRef& pod, std::optional<Millis> at,
                                     std::string_view cause) {
  const JsonValue annotations = {
      {names::kEvictAtAnnotation, at ? JsonValue(format_timestamp(*at)) : JsonValue()},
      {names::kEvictCauseAnnotation, at ? JsonValue(cause) : JsonValue()}};
  // The API server takes annotations through the status too, so this needs no right to edit pods.
  HttpRequest request =
      merge_patch(path_in_namespace(pod.name_space, "pods", pod.name) + "/status",
                  to_json_text({{"metadata", {{"uid", pod.uid}, {"annotations", annotations}}}}));
  request.wants_date = true;
  return request;
}

HttpRequest reserve_volume_request(const PersistentVolume& volume, const VolumeClaim& claim) {
  const auto [name_space, name] = split_namespaced_name(claim.name);
  JsonValue patch;
  patch["metadata"]["resourceVersion"] = volume.version;
  if (volume.claim.empty()) {
    patch["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes";
  }
  patch["spec"]["claimRef"] = {{"apiVersion", "v1"},
                               {"kind", "PersistentVolumeClaim"},
                               {"namespace", name_space},
                               {"name", name},
                               {"uid", claim.uid}};
  return merge_patch("/api/v1/persistentvolumes/" + url_escape(volume.name), to_json_text(patch));
}

HttpRequest select_node_request(const VolumeClaim& claim, const std::string& node) {
  const auto [name_space, name] = split_namespaced_name(claim.name);
  JsonValue patch;
  patch["metadata"]["resourceVersion"] = claim.version;
  patch["metadata"]["annotations"][std::string(kSelectedNodeAnnotation)] = node;
  return merge_patch(path_in_namespace(name_space, "persistentvolumeclaims", name),
                     to_json_text(patch));
}

KubeEvent event_about(const PodObject& pod, bool scheduled, std::string message) {
  return {pod.is_a_reservation() ? "Reservation" : "Pod",
          pod.name_space(),
          pod.pod.name,
          pod.uid,
          !scheduled,
          scheduled ? "Scheduled" : "FailedScheduling",
          std::move(message)};
}

}  // namespace kerf
