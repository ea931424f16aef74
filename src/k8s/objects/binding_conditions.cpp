#include "k8s/objects/binding_conditions.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "model/resource_claim.h"

namespace kerf {
namespace {

BindingConditions binding_conditions_of(const Json& device) {
  return {device["bindingConditions"].texts(), device["bindingFailureConditions"].texts()};
}

std::string id_of_allocated(const Json& device) {
  return device_id(device["driver"].text(), device["pool"].text(), device["device"].text());
}

// Returns the message of each condition that is true for an allocated device, keyed by its type.
std::map<std::string, std::string> true_conditions_of(const Json& result, const Json& status) {
  std::map<std::string, std::string> messages;
  for (const Json& device : status["devices"].items()) {
    if (id_of_allocated(device) != id_of_allocated(result)) continue;
    if (device["shareID"].exists() && device["shareID"].text() != result["shareID"].text()) {
      continue;
    }
    for (const Json& condition : device["conditions"].items()) {
      if (condition["status"].text() != "True") continue;
      messages[condition["type"].text()] = condition["message"].text();
    }
  }
  return messages;
}

}  // namespace

ConditionsByDevice decode_binding_conditions(const Json& resource_slice) {
  const Json spec = resource_slice["spec"];
  ConditionsByDevice all;
  for (const Json& device : spec["devices"].items()) {
    BindingConditions conditions = binding_conditions_of(device);
    if (conditions.required.empty()) continue;
    all[device_id(spec["driver"].text(), spec["pool"]["name"].text(), device["name"].text())] =
        std::move(conditions);
  }
  return all;
}

DevicePreparation decode_device_preparation(const Json& resource_claim) {
  const Json status = resource_claim["status"];
  DevicePreparation preparation{
      .allocated_at = parse_timestamp(status["allocation"]["allocationTimestamp"].text())};
  for (const Json& result : status["allocation"]["devices"]["results"].items()) {
    const auto [required, failing] = binding_conditions_of(result);
    if (required.empty()) continue;
    const auto messages = true_conditions_of(result, status);
    const auto subject = [&result](const std::string& type) {
      return fmt::format("the condition {} of the device {}", type, id_of_allocated(result));
    };
    for (const std::string& type : required) {
      if (!messages.contains(type)) preparation.awaited = subject(type);
    }
    for (const std::string& type : failing) {
      if (!messages.contains(type)) continue;
      preparation.failure =
          fmt::format("{} is true: {}", subject(type), in_quotes(messages.at(type)));
    }
  }
  return preparation;
}

}  // namespace kerf
