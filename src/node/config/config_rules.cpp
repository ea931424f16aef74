#include "node/config/config_rules.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace kerf {
namespace {

// This bound keeps the device list of the largest node within the kubelet's limit of 4 MiB for a
// message.
constexpr int kMaxReplicas = 900;

std::string decode_resource_name(const Json& value) {
  constexpr std::string_view kVendor = "nvidia.com/";
  std::string name = value.text();
  if (name.starts_with(kVendor)) name.erase(0, kVendor.size());
  const auto is_alnum = [](char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); };
  const auto is_allowed = [&](char c) { return is_alnum(c) || c == '-' || c == '.' || c == '_'; };
  if (name.empty() || name.size() > 56 || !std::ranges::all_of(name, is_allowed) ||
      !is_alnum(name.front()) || !is_alnum(name.back())) {
    value.reject(fmt::format(
        "is {}, not a resource name: up to 56 letters and digits, with - . or _ between.",
        in_quotes(value.text())));
  }
  return std::string(kVendor) + name;
}

SharingRule decode_sharing_rule(const Json& entry) {
  SharingRule rule{.resource = decode_resource_name(entry["name"]),
                   .replicas = static_cast<int>(entry["replicas"].integer(2, kMaxReplicas))};
  if (!entry["replicas"].exists()) entry["replicas"].reject("is missing.");
  if (!entry["rename"].text().empty()) rule.rename = decode_resource_name(entry["rename"]);
  const Json devices = entry["devices"];
  if (devices.is_list()) {
    for (const Json& device : devices.items()) rule.devices.insert(device.text());
  } else if (devices.exists() && devices.text() != "all") {
    rule.first_devices = static_cast<std::size_t>(devices.integer(1, 9999));
  }
  return rule;
}

}  // namespace

std::vector<NamingRule> decode_naming_rules(const Json& list) {
  std::vector<NamingRule> rules;
  for (const Json& entry : list.items()) {
    rules.push_back({entry["pattern"].text(), decode_resource_name(entry["name"])});
    if (rules.back().pattern.empty()) entry["pattern"].reject("is missing.");
  }
  return rules;
}

Sharing decode_sharing(const Json& sharing) {
  const bool mps = !sharing["mps"]["resources"].items().empty();
  const Json section = sharing[mps ? "mps" : "timeSlicing"];
  Sharing result{.mps = mps,
                 .rename_by_default = section["renameByDefault"].boolean(),
                 .one_replica_at_most = section["failRequestsGreaterThanOne"].boolean(mps)};
  for (const Json& entry : section["resources"].items()) {
    result.rules.push_back(decode_sharing_rule(entry));
  }
  return result;
}

}  // namespace kerf
