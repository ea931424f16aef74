#include "controlplane/autoscaler/node_requests.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "controlplane/autoscaler/stand_in_manifests.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "tools/autoscale/node_shapes.h"

namespace kerf {
namespace {

constexpr std::string_view kRequestPrefix = "kerf-gang-";

}  // namespace

NodeRequests::NodeRequests(Api& api, const AutoscalerOptions& options)
    : api_(&api),
      pods_(api, path_in_namespace(options.name_space, "pods"),
            std::bind_front(&NodeRequests::pod_changed, this)),
      statuses_(api, 8) {
  if (options.mode != AutoscalerOptions::Mode::kProvisioningRequests) return;
  templates_.emplace(api, path_in_namespace(options.name_space, "podtemplates"));
  requests_.emplace(api,
                    path_in_namespace(options.name_space, "provisioningrequests", {},
                                      "apis/autoscaling.x-k8s.io/v1"),
                    std::bind_front(&NodeRequests::request_changed, this));
}

// Autoscalers act on the condition that a scheduler would give a pod that it cannot place.
void NodeRequests::pod_changed(const Json& pod) {
  const std::string name = name_of(pod);
  if (!pod["status"]["conditions"].items().empty() || !unmarked_.insert(name).second) return;
  const JsonValue condition = {
      {"type", "PodScheduled"},
      {"status", "False"},
      {"reason", "Unschedulable"},
      {"message", "It asks the autoscaler for a node on behalf of Kerf's waiting pods."},
      {"lastTransitionTime", format_timestamp(api_->now())}};
  statuses_.push(
      merge_patch(fmt::format("{}/{}/status", pods_.path(), url_escape(name)),
                  to_json_text({{"status", {{"conditions", JsonValue::array({condition})}}}})),
      [this, name](const HttpResponse& response) {
        if (!response.ok() && response.status != 404) return WriteQueue::Verdict::kTryAgain;
        unmarked_.erase(name);
        return WriteQueue::Verdict::kDone;
      });
}

// Cluster Autoscaler would try again for days after Provisioned=False, and Kerf has other shapes.
void NodeRequests::request_changed(const Json& request) {
  const std::string name = name_of(request);
  const auto number = name.starts_with(kRequestPrefix)
                          ? parse_unsigned(name.substr(kRequestPrefix.size()))
                          : std::nullopt;
  for (const Json& condition : request["status"]["conditions"].items()) {
    const std::string state = condition["type"].text() + '=' + condition["status"].text();
    if (number && (state == "Failed=True" || state == "Provisioned=False" ||
                   state == "CapacityRevoked=True")) {
      refusals_[static_cast<std::int64_t>(*number)] =
          fmt::format("{} has the condition {}: {}", name, state, condition["message"].text());
    }
  }
}

void NodeRequests::update(const AutoscalerState& state) {
  std::map<std::string, std::size_t> counts;
  for (const WantedNode& wanted : state.wanted) {
    if (wanted.request == 0 && !wanted.is_ready) ++counts[wanted.shape];
  }
  OwnedObjects::Wanted pods;
  for (const auto& [shape_name, count] : counts) {
    const NodeShape* shape = find_shape(state.shapes, shape_name);
    if (shape == nullptr) continue;
    const std::string prefix = name_prefix_for(*shape);
    for (std::size_t i = 0; i < count; ++i) {
      const std::string name = fmt::format("{}-{}", prefix, i);
      pods[name] = stand_in_pod(*shape, name);
    }
  }
  pods_.set_wanted(std::move(pods));
  if (requests_) update_requests(state);
}

// A request stays as it was made until the last of its nodes is ready or given up.
void NodeRequests::update_requests(const AutoscalerState& state) {
  std::map<std::int64_t, std::pair<std::string, std::map<std::string, std::size_t>>> by_number;
  OwnedObjects::Wanted templates;
  for (const WantedNode& wanted : state.wanted) {
    const NodeShape* shape = wanted.request != 0 ? find_shape(state.shapes, wanted.shape) : nullptr;
    if (shape == nullptr) continue;
    const std::string name =
        fmt::format("{}{}-{:08x}", kRequestPrefix, wanted.request,
                    static_cast<std::uint32_t>(std::hash<std::string>()(shape->name)));
    if (!templates.contains(name)) templates[name] = stand_in_template(*shape, name);
    by_number[wanted.request].first = wanted.gang;
    ++by_number[wanted.request].second[name];
  }
  OwnedObjects::Wanted requests;
  for (const auto& [number, request] : by_number) {
    const std::string name = fmt::format("{}{}", kRequestPrefix, number);
    requests[name] = provisioning_request(name, request.first, request.second);
  }
  templates_->set_wanted(std::move(templates));
  requests_->set_wanted(std::move(requests));
}

void NodeRequests::pump() {
  pods_.pump();
  statuses_.pump();
  if (!requests_) return;
  templates_->pump();
  // The autoscaler fails a request whose templates are missing.
  if (templates_->has_all()) requests_->pump();
}

}  // namespace kerf
