#include "controlplane/scheduler/pod_requests.h"

#include <nlohmann/json.hpp>

#include "k8s/fields/names.h"
#include "k8s/fields/timestamp.h"
#include "k8s/json/json_text.h"
#include "k8s/objects/object_kinds.h"
#include "k8s/objects/scheduling_policy_codec.h"

namespace kerf {
namespace {

using Value = nlohmann::json;

std::string text_of(const Value& value) {
  return value.dump(-1, ' ', false, Value::error_handler_t::replace);
}

std::string path_of(const PodObject& pod) {
  return path_in_namespace(pod.name_space(), "pods", pod.pod.name);
}

std::pair<std::string, std::string> namespace_and_name(const VolumeClaim& claim) {
  const std::size_t slash = claim.name.find('/');
  return {claim.name.substr(0, slash), claim.name.substr(slash + 1)};
}

}  // namespace

HttpRequest binding_request(const PodObject& pod, const std::string& node, const GpuGrants& grants,
                            const BindingRecord& binding_record, const Fence& fence) {
  std::string annotations = fmt::format(R"("{}":{})", names::kGpusAnnotation,
                                        json_string(encode_gpus_annotation(grants)));
  // A restored copy of a pod may have an old one.
  if (binding_record != BindingRecord() || !pod.binding_record.is_default()) {
    annotations += fmt::format(R"(,"{}":{})", names::kAdmissionAnnotation,
                               json_string(encode_binding_record(binding_record)));
  }
  if (!fence.term.empty()) {
    annotations += fmt::format(R"(,"{}":{})", names::kTermAnnotation, json_string(fence.term));
  }
  HttpRequest request = json_request(
      "POST", fmt::format("{}/binding?timeout={}ms", path_of(pod), fence.timeout.count()),
      fmt::format(R"({{"apiVersion":"v1","kind":"Binding","metadata":{{"name":{},"uid":{},)"
                  R"("annotations":{{{}}}}},"target":{{"kind":"Node","name":{}}}}})",
                  json_string(pod.pod.name), json_string(pod.uid), annotations, json_string(node)));
  request.timeout = fence.timeout + Millis(1000);
  return request;
}

HttpRequest unscheduled_condition_request(const PodObject& pod, const Explanation& why,
                                          Millis now) {
  Value condition = {{"type", "PodScheduled"},
                     {"status", "False"},
                     {"reason", why.reason},
                     {"message", why.message}};
  if (pod.why_unscheduled.reason.empty()) condition["lastTransitionTime"] = format_timestamp(now);
  Value status = {{"conditions", Value::array({condition})}};
  if (why.nominated_node != pod.pod.nominated_node) {
    status["nominatedNodeName"] = why.nominated_node;
  }
  return {"PATCH",
          path_of(pod) + "/status",
          {"Content-Type: application/strategic-merge-patch+json"},
          text_of({{"metadata", {{"resourceVersion", pod.resource_version}}}, {"status", status}})};
}

HttpRequest nomination_request(const ObjectRef& pod, const std::string& node) {
  return merge_patch(
      path_in_namespace(pod.name_space, "pods", pod.name) + "/status",
      text_of({{"metadata", {{"uid", pod.uid}}}, {"status", {{"nominatedNodeName", node}}}}));
}

HttpRequest reserve_volume_request(const PersistentVolume& volume, const VolumeClaim& claim) {
  const auto [name_space, name] = namespace_and_name(claim);
  Value patch;
  patch["metadata"]["resourceVersion"] = volume.version;
  if (volume.claim.empty()) {
    patch["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes";
  }
  patch["spec"]["claimRef"] = {{"apiVersion", "v1"},
                               {"kind", "PersistentVolumeClaim"},
                               {"namespace", name_space},
                               {"name", name},
                               {"uid", claim.uid}};
  return merge_patch("/api/v1/persistentvolumes/" + url_escape(volume.name), text_of(patch));
}

HttpRequest select_node_request(const VolumeClaim& claim, const std::string& node) {
  const auto [name_space, name] = namespace_and_name(claim);
  Value patch;
  patch["metadata"]["resourceVersion"] = claim.version;
  patch["metadata"]["annotations"][std::string(kSelectedNodeAnnotation)] = node;
  return merge_patch(path_in_namespace(name_space, "persistentvolumeclaims", name), text_of(patch));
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
