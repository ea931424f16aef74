#include "controlplane/scheduler/claim_requests.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "k8s/client/api.h"
#include "k8s/client/protobuf.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/claim_codec.h"

namespace kerf {
namespace {

std::string path_of_claim(const ClaimRecords::Record& claim) {
  const auto [name_space, name] = split_namespaced_name(claim.stored.name);
  return path_in_namespace(name_space, "resourceclaims", name, kDraApi);
}

HttpRequest claim_patch(const ClaimRecords::Record& claim, std::string_view part, JsonValue patch) {
  patch["metadata"]["resourceVersion"] = std::to_string(claim.version);
  // Unlike a merge patch, a strategic one adds to the lists of finalizers and users.
  return strategic_merge_patch(path_of_claim(claim).append(part), to_json_text(patch));
}

// A claim's author chooses how many keys its objects have, and JsonValue::parse() would take
// quadratic time in that. Parsing into the library's sorted tree and converting that does not.
JsonValue parsed_list(const std::string& text) {
  return text.empty() ? JsonValue::array() : JsonValue(nlohmann::json::parse(text));
}

std::string as_quantity(std::int64_t thousandths) {
  constexpr std::int64_t kMebibytes = kMebibyte.count() * 1000;
  if (thousandths % 1000 != 0) return fmt::format("{}m", thousandths);
  return thousandths > 0 && thousandths % kMebibytes == 0
             ? fmt::format("{}Mi", thousandths / kMebibytes)
             : std::to_string(thousandths / 1000);
}

JsonValue encode_requirements(const std::vector<Requirement>& all) {
  JsonValue list = JsonValue::array();
  for (const Requirement& one : all) {
    list.push_back({{"key", one.key}, {"operator", operator_name(one.op)}, {"values", one.values}});
  }
  return list;
}

JsonValue encode_node_selector(const DeviceNodeSelector& selector) {
  const NodeSelectorTerm by_name{{},
                                 {{"metadata.name", Requirement::Operator::kIn, {selector.node}}}};
  JsonValue terms = JsonValue::array();
  for (const NodeSelectorTerm& term :
       selector.node.empty() ? selector.terms.value() : std::vector{by_name}) {
    terms.push_back({{"matchExpressions", encode_requirements(term.labels.requirements)},
                     {"matchFields", encode_requirements(term.name)}});
  }
  return {{"nodeSelectorTerms", terms}};
}

JsonValue encode_result(const AllocatedDevice& device, const std::string& claim_uid,
                        std::size_t position) {
  JsonValue result = {{"request", device.request},
                      {"driver", device.driver},
                      {"pool", device.pool},
                      {"device", device.device}};
  if (device.admin) result["adminAccess"] = true;
  if (!device.share) return result;
  // Each share needs a UUID. It is the claim's UID, with the position as its last digits.
  result["shareID"] = fmt::format("{:.34}{:02x}", claim_uid, position);
  for (const auto& [name, amount] : *device.share) {
    result["consumedCapacity"][name] = as_quantity(amount);
  }
  return result;
}

// The classes' configuration comes before the claim's, since a later entry overrides an earlier
// one.
JsonValue encode_config(const ClaimRecords::Record& claim, const ClaimRecords& records,
                        const std::vector<const DeviceRequest*>& chosen) {
  JsonValue config = JsonValue::array();
  std::vector<std::pair<std::string, std::vector<std::string>>> by_class;
  for (const DeviceRequest* request : chosen) {
    auto known = std::ranges::find(by_class, request->device_class,
                                   [](const auto& one) { return one.first; });
    if (known == by_class.end()) known = by_class.insert(known, {request->device_class, {}});
    known->second.push_back(request->name);
  }
  for (const auto& [name, requests] : by_class) {
    for (JsonValue one : parsed_list(records.config_of_class(name))) {
      one["source"] = "FromClass";
      one["requests"] = requests;
      config.push_back(std::move(one));
    }
  }
  for (JsonValue one : parsed_list(claim.config)) {
    const auto requests = one.value("requests", std::vector<std::string>());
    const auto is_named = [&requests](const DeviceRequest* request) {
      return request->is_named_in(requests);
    };
    if (!requests.empty() && std::ranges::none_of(chosen, is_named)) continue;
    one["source"] = "FromClaim";
    config.push_back(std::move(one));
  }
  return config;
}

// Returns a request's tolerations exactly as written, since they decide whether and when the pod of
// a tainted device is evicted.
JsonValue tolerations_of(const JsonValue& requests, const std::string& name) {
  for (const JsonValue& request : requests) {
    const std::string own = request.value("name", "");
    if (own == name) {
      return request.value("exactly", JsonValue::object()).value("tolerations", JsonValue());
    }
    for (const JsonValue& one : request.value("firstAvailable", JsonValue::array())) {
      if (fmt::format("{}/{}", own, one.value("name", "")) == name) {
        return one.value("tolerations", JsonValue());
      }
    }
  }
  return {};
}

JsonValue encode_allocation(const ClaimRecords::Record& claim, const ClaimRecords& records,
                            const NewAllocation& fresh) {
  const DeviceAllocation& allocation = *fresh.chosen;
  const JsonValue tolerating = parsed_list(claim.tolerating_requests);
  JsonValue results = JsonValue::array();
  for (const AllocatedDevice& device : allocation.devices) {
    results.push_back(encode_result(device, claim.uid, results.size()));
    const JsonValue tolerations = tolerations_of(tolerating, device.request);
    if (!tolerations.empty()) results.back()["tolerations"] = tolerations;
    const auto conditions =
        fresh.conditions.find(device_id(device.driver, device.pool, device.device));
    if (conditions == fresh.conditions.end()) continue;
    results.back()["bindingConditions"] = conditions->second.required;
    results.back()["bindingFailureConditions"] = conditions->second.failing;
  }
  std::vector<const DeviceRequest*> chosen;
  for (const std::vector<DeviceRequest>& alternatives : claim.stored.spec->requests) {
    for (const DeviceRequest& request : alternatives) {
      if (std::ranges::count(allocation.devices, request.name, &AllocatedDevice::request) > 0) {
        chosen.push_back(&request);
      }
    }
  }
  JsonValue encoded = {
      {"devices", {{"results", results}, {"config", encode_config(claim, records, chosen)}}}};
  if (allocation.available_on != DeviceNodeSelector()) {
    encoded["nodeSelector"] = encode_node_selector(allocation.available_on);
  }
  if (!fresh.conditions.empty()) encoded["allocationTimestamp"] = format_timestamp(fresh.chosen_at);
  return encoded;
}

}  // namespace

HttpRequest protect_claim_request(const ClaimRecords::Record& claim) {
  JsonValue patch;
  patch["metadata"]["finalizers"] = JsonValue::array({kClaimFinalizer});
  return claim_patch(claim, "", std::move(patch));
}

HttpRequest fetch_verbatim_request(const ClaimRecords::Record& claim) {
  return {"GET", path_of_claim(claim), {fmt::format("Accept: {}", kProtobufType)}};
}

HttpRequest replace_verbatim_request(const ClaimRecords::Record& claim, std::string object) {
  return {"PUT",
          path_of_claim(claim),
          {fmt::format("Content-Type: {}", kProtobufType)},
          std::move(object)};
}

HttpRequest reserve_claim_request(const ClaimRecords::Record& claim, const ClaimRecords& records,
                                  const NewAllocation& allocation, const std::string& pod_name,
                                  const std::string& pod_uid) {
  JsonValue patch;
  patch["status"]["reservedFor"] =
      JsonValue::array({{{"resource", "pods"}, {"name", pod_name}, {"uid", pod_uid}}});
  if (!claim.stored.allocation) {
    patch["status"]["allocation"] = encode_allocation(claim, records, allocation);
  }
  return claim_patch(claim, "/status", std::move(patch));
}

HttpRequest unreserve_claim_request(const ClaimRecords::Record& claim, const std::string& pod_uid) {
  JsonValue patch;
  patch["status"]["reservedFor"] = JsonValue::array({{{"$patch", "delete"}, {"uid", pod_uid}}});
  return claim_patch(claim, "/status", std::move(patch));
}

HttpRequest deallocate_claim_request(const ClaimRecords::Record& claim) {
  return claim_patch(
      claim, "/status",
      {{"status", {{"allocation", nullptr}, {"reservedFor", nullptr}, {"devices", nullptr}}}});
}

}  // namespace kerf
