#include "tools/operate/node_drain.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/json_output.h"
#include "base/text.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/maintenance_codec.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {
namespace {

Result<> checked(const HttpResponse& response, const std::string& what) {
  if (!response.ok()) return failed("cannot {}: {}", what, describe_failure(response));
  return {};
}

std::string path_of_window(const std::string& name) {
  return fmt::format("{}/{}", kMaintenanceWindowsPath, url_escape(name));
}

Result<> set_unschedulable(ApiClient& api, const std::string& node, bool is_cordoned) {
  const std::string patch = to_json_text({{"spec", {{"unschedulable", is_cordoned}}}});
  return checked(api.call(merge_patch("/api/v1/nodes/" + url_escape(node), patch)),
                 "change " + node);
}

bool takes_every_pod(const MaintenanceWindow& window, Millis now) {
  return window.start <= now && !window.end;
}

// The pods that have to leave the window's nodes.
Result<std::vector<PodObject>> pods_to_leave(ApiClient& api, const MaintenanceWindow& window) {
  std::vector<PodObject> all;
  for (const std::string& node : window.nodes) {
    JsonDocument document;
    const Json list = KERF_TRY(read_object(
        api, "/api/v1/pods?fieldSelector=" + url_escape("spec.nodeName=" + node), document));
    for (const Json& object : list["items"].items()) {
      PodObject pod = decode_pod(object);
      const SchedulingPolicy& scheduling = *pod.pod.constraints->scheduling;
      const bool ends_before = window.start > api.now() && scheduling.run_time &&
                               pod.bound_at + *scheduling.run_time <= window.start;
      if (!pod.finished && !ends_before && scheduling.lifespan != Lifespan::kPartOfNode &&
          (!scheduling.other_scheduler || takes_every_pod(window, api.now()))) {
        all.push_back(std::move(pod));
      }
    }
  }
  return all;
}

// A selector cannot be changed to leave out single nodes, so such a window stays as it is.
Result<> warn_if_selected(ApiClient& api, const MaintenanceWindow& window,
                          const std::vector<std::string>& nodes, const DrainOptions& options) {
  for (const std::string& node : nodes) {
    JsonDocument document;
    const Json object = KERF_TRY(read_object(api, "/api/v1/nodes/" + url_escape(node), document));
    if (!window.node_selector->matches(decode_labels(object["metadata"]["labels"]))) continue;
    options.on_progress(
        fmt::format("warning: the window {0} still selects {1} by its labels. To end it: kubectl "
                    "delete maintenancewindow {0}",
                    window.name, node));
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> find_nodes(ApiClient& api, const std::string& name,
                                            const std::string& selector) {
  JsonDocument document;
  if (selector.empty()) {
    return std::vector{
        name_of(KERF_TRY(read_object(api, "/api/v1/nodes/" + url_escape(name), document)))};
  }
  const Json list =
      KERF_TRY(read_object(api, "/api/v1/nodes?labelSelector=" + url_escape(selector), document));
  std::vector<std::string> names;
  for (const Json& node : list["items"].items()) names.push_back(name_of(node));
  if (names.empty()) return bad_input("no node matches {}.", in_quotes(selector));
  return names;
}

Result<std::string> create_window(ApiClient& api, MaintenanceWindow window,
                                  const DrainOptions& options) {
  constexpr std::size_t kLongestNodeName = 200;
  for (const PodObject& pod : KERF_TRY(pods_to_leave(api, window))) {
    if (!options.force && pod.controller.kind.empty() && !pod.pod.constraints->terminating) {
      return failed("no controller would create {} again. Give --force to evict it all the same.",
                    pod.full_name());
    }
  }
  window.name = "drain-" + window.nodes.front().substr(0, kLongestNodeName);
  if (window.nodes.size() > 1) {
    // The hash keeps the drain of other nodes from replacing this window.
    const std::size_t hash = std::hash<std::string>()(absl::StrJoin(window.nodes, ","));
    window.name +=
        fmt::format("-and-{}-{:08x}", window.nodes.size() - 1, static_cast<std::uint32_t>(hash));
  }
  JsonValue spec = {{"nodes", window.nodes}, {"startTime", format_timestamp(window.start)}};
  if (window.end) {
    spec["duration"] = fmt::format("{}s", (*window.end - window.start).count() / 1000);
  }
  if (window.start > api.now()) window.name += fmt::format("-{}", window.start.count() / 1000);
  HttpRequest request =
      json_request("PATCH", path_of_window(window.name) + "?fieldManager=kerf&force=true",
                   to_json_text({{"apiVersion", "kerf.dev/v1alpha1"},
                                 {"kind", "MaintenanceWindow"},
                                 {"metadata", {{"name", window.name}}},
                                 {"spec", spec}}));
  request.headers = {"Content-Type: application/apply-patch+yaml"};
  const HttpResponse response = api.call(std::move(request));
  if (response.status == 404) {
    return failed(
        "the cluster lacks MaintenanceWindows. To add them: kerf crds | kubectl apply -f -");
  }
  KERF_TRY(checked(response, "create the window " + window.name));
  for (const std::string& node : window.nodes) {
    if (takes_every_pod(window, api.now())) KERF_TRY(set_unschedulable(api, node, true));
  }
  return window.name;
}

Result<> await_drain(ApiClient& api, const MaintenanceWindow& window, const DrainOptions& options) {
  const Millis deadline = api.now() + options.timeout;
  std::set<std::string> reported;
  // A pod that was placed just before the window may still arrive, so one empty list is not enough.
  for (int empty_lists = 0;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    const std::vector<PodObject> pods = KERF_TRY(pods_to_leave(api, window));
    if (pods.empty() && ++empty_lists == 2) return {};
    if (!pods.empty() && (api.now() > deadline || window.is_over(api.now()))) {
      return failed(
          "{} is still there. Check its disruption budget, and that Kerf's scheduler runs.",
          pods.front().full_name());
    }
    for (const PodObject& pod : pods) {
      const PodConstraints& constraints = *pod.pod.constraints;
      const std::string outcome =
          constraints.scheduling->other_scheduler && !constraints.terminating
              ? KERF_TRY(evict_once(api, pod))
              : "waiting for " + pod.full_name();
      if (reported.insert(outcome).second) options.on_progress(outcome);
    }
  }
}

Result<> end_drain(ApiClient& api, const std::vector<std::string>& nodes,
                   const DrainOptions& options) {
  JsonDocument document;
  const Json list = KERF_TRY(read_object(api, std::string(kMaintenanceWindowsPath), document));
  for (const Json& object : list["items"].items()) {
    MaintenanceWindow window = decode_maintenance_window(object);
    if (window.node_selector && !window.is_over(api.now())) {
      KERF_TRY(warn_if_selected(api, window, nodes, options));
    }
    if (std::erase_if(window.nodes,
                      [&nodes](const std::string& node) { return contains(nodes, node); }) == 0) {
      continue;
    }
    const std::string path = path_of_window(window.name);
    const bool is_empty = window.nodes.empty() && !window.node_selector;
    const JsonValue patch = {
        {"metadata", {{"resourceVersion", object["metadata"]["resourceVersion"].text()}}},
        {"spec", {{"nodes", window.nodes}}}};
    KERF_TRY(checked(
        api.call(is_empty ? HttpRequest{"DELETE", path} : merge_patch(path, to_json_text(patch))),
        "change the window " + window.name));
    options.on_progress(
        fmt::format("{} the window {}", is_empty ? "deleted" : "changed", window.name));
  }
  for (const std::string& node : nodes) KERF_TRY(set_unschedulable(api, node, false));
  return {};
}

}  // namespace kerf
