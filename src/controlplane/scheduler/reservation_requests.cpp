#include "controlplane/scheduler/reservation_requests.h"

#include "base/json_output.h"
#include "k8s/fields/names.h"
#include "k8s/fields/timestamp.h"

namespace kerf {
namespace {

HttpRequest status_request(const ObjectRef& at, JsonValue status, const Explanation& why,
                           Millis now) {
  status["conditions"] = {{{"type", "Ready"},
                           {"status", status["phase"] == "Available" ? "True" : "False"},
                           {"reason", why.reason},
                           {"message", why.message},
                           {"lastTransitionTime", format_timestamp(now)}}};
  const JsonValue patch = {{"metadata", {{"resourceVersion", at.resource_version}}},
                           {"status", status}};
  return merge_patch(
      path_in_namespace(at.name_space, "reservations", at.name, names::kApi) + "/status",
      to_json_text(patch));
}

}  // namespace

HttpRequest reservation_placed_request(const PodObject& reservation, const std::string& node,
                                       const GpuGrants& grants, const Fence& fence, Millis now) {
  JsonValue status = {{"phase", "Available"}, {"nodeName", node}, {"term", fence.term}};
  // There is a key for each container, and JsonValue::parse() would take quadratic time in those.
  status["gpus"] = JsonValue(nlohmann::json::parse(encode_gpus_annotation(grants)));
  HttpRequest request = status_request(ref_of(reservation), std::move(status),
                                       {"Reserved", "Its room is kept on " + node + '.'}, now);
  set_server_timeout(request, fence.timeout);
  return request;
}

HttpRequest reservation_waits_request(const PodObject& reservation, const Explanation& why,
                                      Millis now) {
  return status_request(ref_of(reservation), {{"phase", "Pending"}}, why, now);
}

HttpRequest reservation_ended_request(const ObjectRef& reservation, action::Release::Cause cause,
                                      Millis now) {
  using Cause = action::Release::Cause;
  Explanation why{"Used", "A pod has taken it."};
  if (cause == Cause::kExpired) why = {"Expired", "Its lifetime has passed."};
  if (cause == Cause::kReclaimed) why = {"Reclaimed", "It held what another queue is entitled to."};
  return status_request(reservation, {{"phase", why.reason}}, why, now);
}

}  // namespace kerf
