#include "k8s/workloads/kinds/configured.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace kerf {
namespace {

// The keys that lead to a field, as in "spec.worker.replicas".
class FieldPath {
 public:
  explicit FieldPath(const Json& text) : keys_(split_list(text.text(), '.')) {}

  // An empty path leads to no field.
  Json in(Json object) const {
    for (const std::string& key : keys_) object = object[key];
    return keys_.empty() ? object[""] : object;
  }

 private:
  std::vector<std::string> keys_;
};

struct ConfiguredPodSet {
  std::string role;
  int count = 1;  // Used if `count_at` leads to no field.
  FieldPath count_at;
  FieldPath minimum_at;
  FieldPath template_at;
  bool is_staged = false;
};

ConfiguredPodSet read_configured_pod_set(const Json& entry, bool has_others) {
  entry.reject_keys_other_than({"role", "count", "countAt", "minimumAt", "templateAt", "staged"});
  if (has_others && entry["role"].text().empty()) entry["role"].reject("is missing.");
  if (entry["staged"].boolean() && !entry["templateAt"].exists()) {
    entry["templateAt"].reject("is missing, and staged pods need it.");
  }
  return {entry["role"].text(),           read_pod_count(entry["count"], 1),
          FieldPath(entry["countAt"]),    FieldPath(entry["minimumAt"]),
          FieldPath(entry["templateAt"]), entry["staged"].boolean()};
}

// These names become part of a URL.
std::string read_api_name(const Json& value, std::ptrdiff_t slashes, std::string_view example) {
  const std::string name = value.text();
  const auto is_allowed = [](unsigned char letter) {
    return absl::ascii_isalnum(letter) || letter == '.' || letter == '-' || letter == '/';
  };
  if (name.empty() || !std::ranges::all_of(name, is_allowed) ||
      std::ranges::count(name, '/') != slashes || name.find("..") != std::string::npos) {
    value.reject(fmt::format("should be a name such as {}.", example));
  }
  return name;
}

}  // namespace

WorkloadKind read_configured_kind(const Json& entry) {
  entry.reject_keys_other_than({"apiVersion", "kind", "resource", "roleLabel", "podSets"});
  const std::vector<Json> entries = entry["podSets"].items();
  std::vector<ConfiguredPodSet> sets;
  sets.reserve(entries.size());
  for (const Json& one : entries) sets.push_back(read_configured_pod_set(one, entries.size() > 1));
  const std::string role_label = entry["roleLabel"].text();
  if (sets.size() > 1 && role_label.empty()) {
    entry["roleLabel"].reject("is missing, so the pods of the sets cannot be told apart.");
  }
  const auto read = [sets = std::move(sets), role_label](const Json& object) {
    WorkloadShape shape{.role_label = role_label, .is_a_gang = true};
    for (const ConfiguredPodSet& set : sets) {
      const int count = read_pod_count(set.count_at.in(object), set.count);
      shape.pod_sets.push_back({set.role,
                                role_label.empty() ? std::nullopt : std::optional(set.role), count,
                                read_pod_count(set.minimum_at.in(object), count),
                                set.template_at.in(object), set.is_staged});
    }
    return shape;
  };
  return {read_api_name(entry["apiVersion"], 1, "example.com/v1"),
          read_api_name(entry["kind"], 0, "Trainer"),
          read_api_name(entry["resource"], 0, "trainers"), read};
}

}  // namespace kerf
