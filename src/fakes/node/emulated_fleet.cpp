#include "fakes/node/emulated_fleet.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/json_output.h"
#include "base/log.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/objects/inventory_codec.h"

namespace kerf {

void EmulatedFleet::node_changed(const Json& object) {
  const Json metadata = object["metadata"];
  const std::string name = metadata["name"].text();
  const std::string mode = metadata["annotations"][kEmulateAnnotation].text();
  const std::string inventory = metadata["annotations"][names::kInventoryAnnotation].text();
  JsonDocument document;
  const auto machine = document.parse(inventory);
  if (mode.empty() || !machine || !machine->is_object()) {
    node_removed(name);
    return;
  }

  auto entry = nodes_.find(name);
  if (entry == nodes_.end()) entry = nodes_.emplace(name, Member{{name, *machine}}).first;
  Member& member = entry->second;
  member.node.set_machine(*machine);
  member.node.set_cordoned(decode_cordoned_gpus(object));
  member.uid = metadata["uid"].text();
  member.resource_version = metadata["resourceVersion"].text();
  member.inventory = inventory;
  member.has_dra = mode == "dra";
  member.allocatable.clear();
  for (const auto& [resource, count] : member.node.capacity()) {
    member.allocatable[resource] = read_amount(object["status"]["allocatable"][resource]);
  }
  object.take_problem();
  changed_.insert(name);
}

void EmulatedFleet::pod_changed(const Json& object) {
  const std::string node = object["spec"]["nodeName"].text();
  if (node.empty()) return;
  std::shared_ptr<const LocalPod> pod = decode_local_pod(object, false);
  if (pod->finished) {
    pod_removed(pod->uid);
    return;
  }
  if (pod->containers.empty() && pod->claims.empty()) return;
  node_of_pod_[pod->uid] = node;
  Pods& pods = pods_by_node_[node];
  const auto known = std::ranges::find(pods, pod->uid, &LocalPod::uid);
  if (known != pods.end()) {
    *known = std::move(pod);
  } else {
    pods.push_back(std::move(pod));
  }
  changed_.insert(node);
}

void EmulatedFleet::pod_removed(const std::string& uid) {
  const auto known = node_of_pod_.extract(uid);
  if (known.empty()) return;
  const std::string& node = known.mapped();
  std::erase_if(pods_by_node_[node], [&uid](const auto& pod) { return pod->uid == uid; });
  if (const auto member = nodes_.find(node); member != nodes_.end()) {
    member->second.node.remove_pod(uid);
  }
  changed_.insert(node);
}

void EmulatedFleet::claim_changed(const Json& object) {
  const Json metadata = object["metadata"];
  claims_[namespaced_name(metadata["namespace"].text(), metadata["name"].text())] = object.dump();
  for (const Json& result : object["status"]["allocation"]["devices"]["results"].items()) {
    changed_.insert(result["pool"].text());
  }
}

void EmulatedFleet::admit(const Pods& pods, EmulatedNode& node) const {
  for (const auto& pod : pods) node.put_pod(pod);
  node.read_kubelet_holdings();
  JsonDocument document;
  for (const auto& pod : pods) {
    // A real kubelet would fail the pod. Here it holds nothing, and is retried at the node's next
    // change.
    if (const auto admitted = node.has_admitted(*pod) ? Result<>() : node.admit(*pod); !admitted) {
      log::warn("the kubelet would refuse {}: {}", pod->name, admitted.error().message);
    }
    for (const std::string& name : pod->claims) {
      const auto claim = claims_.find(name);
      // A claim that cannot be prepared belongs to another driver, or has not been allocated yet.
      if (claim != claims_.end()) std::ignore = node.prepare(*document.parse(claim->second));
    }
  }
  node.read_kubelet_holdings();
}

std::string EmulatedFleet::patch_for(const Member& member, bool has_pods) {
  const JsonValue written = JsonValue::parse(member.inventory);
  JsonValue inventory = written;
  if (has_pods || inventory.contains("holders")) inventory["holders"] = member.node.holders();
  const EmulatedNode::Counts allocatable = member.node.allocatable();
  if (inventory == written && allocatable == member.allocatable) return "";
  JsonValue patch;
  patch["metadata"]["resourceVersion"] = member.resource_version;
  patch["metadata"]["annotations"][std::string(names::kInventoryAnnotation)] =
      to_json_text(inventory);
  for (const auto& [resource, count] : allocatable) {
    patch["status"]["allocatable"][resource] = std::to_string(count);
  }
  return to_json_text(patch);
}

std::vector<EmulatedFleet::Report> EmulatedFleet::take_reports() {
  std::vector<Report> reports;
  for (const std::string& name : std::exchange(changed_, {})) {
    const auto entry = nodes_.find(name);
    if (entry == nodes_.end()) continue;
    Member& member = entry->second;
    const Pods& pods = pods_by_node_[name];
    admit(pods, member.node);
    reports.push_back({name, patch_for(member, !pods.empty())});
    if (member.has_dra) reports.back().pool = member.node.pool_state(member.uid);
  }
  return reports;
}

}  // namespace kerf
