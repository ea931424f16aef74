#include "k8s/objects/claim_codec.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/dra_names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/slice_codec.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxConstraintsPerClaim = 32;
constexpr std::size_t kMaxClaimsPerPod = 256;

std::vector<Json> at_most(std::size_t limit, const Json& list) {
  std::vector<Json> items = list.items();
  if (items.size() <= limit) return items;
  list.reject(fmt::format("has more than the limit of {} items.", limit));
  return {};
}

DeviceRequest decode_device_request(const Json& json, std::string name) {
  // An unknown field may be a constraint of a later Kubernetes, and Kerf never ignores a
  // constraint.
  json.reject_keys_other_than({"name", "deviceClassName", "selectors", "allocationMode", "count",
                               "adminAccess", "tolerations", "capacity"});
  const std::string mode = json["allocationMode"].text();
  if (!mode.empty() && mode != "ExactCount" && mode != "All") {
    json["allocationMode"].reject_value("not ExactCount or All.");
  }
  if (json["deviceClassName"].text().empty()) json["deviceClassName"].reject("is missing.");
  return {.name = std::move(name),
          .device_class = json["deviceClassName"].text(),
          .selectors = decode_device_selectors(json["selectors"]),
          .count = static_cast<std::size_t>(
              std::max<std::int64_t>(json["count"].integer(0, 1LL << 20), 1)),
          .all = mode == "All",
          .admin = json["adminAccess"].boolean(),
          .tolerations = decode_tolerations(json["tolerations"]),
          .capacity = decode_device_amounts(json["capacity"]["requests"])};
}

std::vector<DeviceRequest> decode_alternatives(const Json& request) {
  const std::string name = request["name"].text();
  if (request["exactly"].exists()) return {decode_device_request(request["exactly"], name)};
  std::vector<DeviceRequest> alternatives;
  for (const Json& one : at_most(kMaxAlternatives, request["firstAvailable"])) {
    alternatives.push_back(
        decode_device_request(one, fmt::format("{}/{}", name, one["name"].text())));
  }
  if (alternatives.empty()) {
    request.reject("should have `exactly` or `firstAvailable`, as in resource.k8s.io/v1.");
  }
  return alternatives;
}

Shared<ResourceClaimSpec> decode_claim_spec(const Json& json) {
  const Json devices = json["devices"];
  if (!devices.exists()) devices.reject("is missing.");
  ResourceClaimSpec spec;
  std::set<std::string> names;
  for (const Json& request : at_most(kMaxRequestsPerClaim, devices["requests"])) {
    if (request["name"].text().empty()) request["name"].reject("is missing.");
    if (!names.insert(request["name"].text()).second) {
      request["name"].reject("is that of another request too.");
    }
    std::vector<DeviceRequest> alternatives = decode_alternatives(request);
    if (!alternatives.empty()) spec.requests.push_back(std::move(alternatives));
  }
  for (const Json& rule : at_most(kMaxConstraintsPerClaim, devices["constraints"])) {
    const bool distinct = rule["distinctAttribute"].exists();
    const Json attribute = rule[distinct ? "distinctAttribute" : "matchAttribute"];
    if (!attribute.exists()) rule.reject("has neither matchAttribute nor distinctAttribute.");
    spec.rules.push_back({rule["requests"].texts(), attribute.text(), distinct});
  }
  return Shared(std::move(spec));
}

DeviceNodeSelector decode_allocation_nodes(const Json& selector) {
  auto terms = decode_node_selector(selector);
  if (terms && terms->size() == 1 && terms->front().labels.requirements.empty() &&
      terms->front().name.size() == 1) {
    const Requirement& name = terms->front().name.front();
    if (name.op == Requirement::Operator::kIn && name.values.size() == 1) {
      return {name.values.front()};
    }
  }
  return {"", std::move(terms)};
}

// Recovers the UUID from the name of a device, which Kerf's agent makes by lowercasing the UUID.
std::string uuid_of_device(std::string name) {
  if (!name.starts_with("gpu-") && !name.starts_with("mig-")) return "";
  return name.replace(0, 3, name.starts_with("gpu-") ? "GPU" : "MIG");
}

Shared<DeviceAllocation> decode_allocation(const Json& json) {
  DeviceAllocation allocation{.available_on = decode_allocation_nodes(json["nodeSelector"])};
  for (const Json& one : at_most(kMaxDevicesPerClaim, json["devices"]["results"])) {
    AllocatedDevice& device = allocation.devices.emplace_back(
        AllocatedDevice{one["request"].text(), one["driver"].text(), one["pool"].text(),
                        one["device"].text(), one["adminAccess"].boolean()});
    if (one["shareID"].exists()) device.share = decode_device_amounts(one["consumedCapacity"]);
    // With its UUID, the GPU stays booked even while its ResourceSlice is missing, as happens when
    // a kubelet restarts.
    if (device.driver == names::kDraDriver) device.gpu = uuid_of_device(device.device);
  }
  return Shared(std::move(allocation));
}

}  // namespace

ResourceClaim decode_resource_claim(const Json& object) {
  const Json metadata = object["metadata"];
  const Json status = object["status"];
  ResourceClaim claim{namespaced_name_of(object), decode_claim_spec(object["spec"])};
  if (const auto problem = object.take_problem()) {
    claim.problem = problem->message;
    claim.spec = {};
  }
  claim.terminating = metadata["deletionTimestamp"].exists();
  claim.owner_uid = controller_uid_of(object);
  if (status["allocation"].exists()) claim.allocation = decode_allocation(status["allocation"]);
  for (const Json& user : status["reservedFor"].items()) {
    const bool is_a_pod = user["resource"].text() == "pods" && user["apiGroup"].text().empty();
    if (is_a_pod) {
      claim.users.push_back(user["uid"].text());
    } else {
      claim.has_other_users = true;
    }
  }
  return claim;
}

ResourceClaimTemplate decode_claim_template(const Json& object) {
  return {namespaced_name_of(object), decode_claim_spec(object["spec"]["spec"])};
}

Json extended_resource_claim_of(const Json& pod) {
  // Until the pod is bound, kube-scheduler may yet delete that claim and choose another node.
  const Json node = pod["spec"]["nodeName"];
  return node.exists() ? pod["status"]["extendedResourceClaimStatus"] : node;
}

std::vector<ResourceClaimUse> decode_claim_uses(const Json& pod) {
  const auto full_name = [&pod](const Json& name) {
    return name.exists() ? namespaced_name(namespace_of(pod), name.text()) : std::string();
  };
  std::map<std::string, Json> made_claims;
  for (const Json& made : pod["status"]["resourceClaimStatuses"].items()) {
    made_claims.insert_or_assign(made["name"].text(), made["resourceClaimName"]);
  }
  std::vector<ResourceClaimUse> uses;
  for (const Json& entry : at_most(kMaxClaimsPerPod, pod["spec"]["resourceClaims"])) {
    ResourceClaimUse use{full_name(entry["resourceClaimName"]),
                         full_name(entry["resourceClaimTemplateName"])};
    if (use.claim.empty() == use.template_name.empty()) {
      entry.reject("should have either resourceClaimName or resourceClaimTemplateName.");
    }
    bool is_needed = use.claim.empty() || std::ranges::count(uses, use) == 0;
    if (const auto made = made_claims.find(entry["name"].text());
        made != made_claims.end() && !use.template_name.empty()) {
      use.claim = full_name(made->second);
      is_needed = !use.claim.empty();
    }
    if (is_needed) uses.push_back(std::move(use));
  }
  if (const Json made = extended_resource_claim_of(pod); made.exists()) {
    uses.push_back({full_name(made["resourceClaimName"])});
  }
  return uses;
}

}  // namespace kerf
