// Emulates the agents and the kubelets' device managers of emulated nodes, for the playground, the
// tests and the benchmarks. scripts/lib/local_cluster/emulated_nodes.py is its only caller.
//
//   kerf-emulated-nodes KUBECONFIG   updates a cluster's emulated nodes as their pods change
//   kerf-emulated-nodes              answers each line of JSON on stdin with one on stdout

#include <functional>
#include <iostream>
#include <map>
#include <span>
#include <string>

#include "base/json_output.h"
#include "base/log.h"
#include "fakes/node/emulated_fleet.h"
#include "k8s/client/api_client.h"
#include "k8s/client/write_queue.h"
#include "k8s/objects/object_kinds.h"
#include "node/dra/slice_publisher.h"
#include "node/inventory/inventory_output.h"
#include "node/inventory/node_labels.h"

namespace kerf {
namespace {

// Answers {"name": NAME, "gpus": [...]} with what the agent would publish for that node while it is
// empty.
JsonValue describe_node(const Json& machine) {
  const EmulatedNode node(machine["name"].text(), machine);
  JsonValue slices = JsonValue::array();
  for (const std::string& devices : devices_by_slice(node.pool_state(""))) {
    slices.push_back(JsonValue::parse(devices));
  }
  return {{"inventory", inventory_json(*node.inventory(), std::nullopt, {})},
          {"labels", node_labels(*node.inventory())},
          {"capacity", node.capacity()},
          {"slices", slices}};
}

// Answers {"objects": [...]} with a patch for each emulated node that its pods have changed, by
// node name.
JsonValue patches_for(const Json& objects) {
  EmulatedFleet fleet;
  for (const Json& object : objects.items()) {
    const std::string kind = object["kind"].text();
    if (kind == "Node") fleet.node_changed(object);
    if (kind == "Pod") fleet.pod_changed(object);
    if (kind == "ResourceClaim") fleet.claim_changed(object);
  }
  JsonValue patches = JsonValue::object();
  for (const EmulatedFleet::Report& report : fleet.take_reports()) {
    if (!report.patch.empty()) patches[report.node] = JsonValue::parse(report.patch);
  }
  return patches;
}

Result<> serve_stdin() {
  log::set_format(log::Format::kNothing);
  JsonDocument document;
  for (std::string line; std::getline(std::cin, line);) {
    const auto request = document.parse(line);
    if (!request) return bad_input("a line is not JSON: {}", request.error().cause);
    const Json objects = (*request)["objects"];
    std::cout << to_json_text(objects.exists() ? patches_for(objects) : describe_node(*request))
              << '\n'
              << std::flush;
  }
  return {};
}

Result<> follow_cluster(const std::string& kubeconfig) {
  ApiClient api(KERF_TRY(find_cluster_access(kubeconfig, "")));
  EmulatedFleet fleet;
  std::map<std::string, SlicePublisher> publishers;
  Reflector nodes(api, {.path = "/api/v1/nodes",
                        .on_change = std::bind_front(&EmulatedFleet::node_changed, &fleet),
                        .on_remove = [&](const std::string& name) {
                          fleet.node_removed(name);
                          publishers.erase(name);
                        }});
  Reflector pods(api, {.path = "/api/v1/pods",
                       .field_selector = "spec.nodeName!=",
                       .by_uid = true,
                       .on_change = std::bind_front(&EmulatedFleet::pod_changed, &fleet),
                       .on_remove = std::bind_front(&EmulatedFleet::pod_removed, &fleet)});
  Reflector claims(api, {.path = std::string(kResourceClaimsPath),
                         .on_change = std::bind_front(&EmulatedFleet::claim_changed, &fleet),
                         .on_remove = std::bind_front(&EmulatedFleet::claim_removed, &fleet),
                         .may_be_undefined = true});
  WriteQueue patches(api, 8);
  const auto send = [&](const EmulatedFleet::Report& report) {
    const std::string path = "/api/v1/nodes/" + url_escape(report.node) + "/status";
    patches.push({[path, patch = report.patch] { return merge_patch(path, patch); },
                  [](const HttpResponse& response) {
                    // After a conflict the watch brings a newer Node, and with it a new report.
                    const bool is_final =
                        response.ok() || response.status == 409 || is_final_refusal(response);
                    return is_final ? WriteQueue::Verdict::kDone : WriteQueue::Verdict::kTryAgain;
                  }});
  };
  for (;; api.poll(Millis(250))) {
    for (Reflector* reflector : {&nodes, &pods, &claims}) reflector->pump();
    if (!nodes.is_current() || !pods.is_current()) continue;
    for (const EmulatedFleet::Report& report : fleet.take_reports()) {
      if (!report.patch.empty()) send(report);
      if (!report.pool) continue;
      publishers.try_emplace(report.node, api, report.node).first->second.publish(*report.pool);
    }
    patches.pump();
    for (auto& [name, publisher] : publishers) publisher.pump();
  }
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) try {
  const std::span arguments(argv + 1, argv + argc);
  const kerf::Result<> outcome =
      arguments.empty() ? kerf::serve_stdin() : kerf::follow_cluster(arguments.front());
  if (!outcome) std::cerr << "kerf-emulated-nodes: " << outcome.error().message << '\n';
  return outcome ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "kerf-emulated-nodes: " << error.what() << '\n';
  return 1;
}
