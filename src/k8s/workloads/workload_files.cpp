#include "k8s/workloads/workload_files.h"

#include <algorithm>
#include <variant>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "k8s/dialects/gang_codec.h"
#include "k8s/fields/names.h"

namespace kerf {
namespace {

// A user's template may have very many keys, so it is edited as nlohmann::json, which keeps them in
// a tree.
void add_pods_of(const WorkloadShape& shape, const PodSet& set, nlohmann::json pod,
                 const std::string& name, const Json& source, std::vector<MadePod>& pods) {
  nlohmann::json& metadata = pod["metadata"];
  if (set.label_value) metadata["labels"][shape.role_label] = *set.label_value;
  for (int copy = 0; copy < shape.copies; ++copy) {
    std::string prefix = name;
    if (!shape.copy_labels.empty()) {
      metadata["labels"][shape.copy_labels.front()] = std::to_string(copy);
      prefix += fmt::format("-{}", copy);
    }
    if (!set.role.empty()) prefix += '-' + set.role;
    for (int i = 0; i < set.count; ++i) {
      metadata["name"] = fmt::format("{}-{}", prefix, i);
      metadata["labels"][names::kRankLabel] = std::to_string(set.first_index + i);
      pods.push_back({pod.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace), source});
    }
  }
}

// Returns false, and records the problem, if no pod can be made from the template.
bool check_template(const Json& pod_template) {
  const Json containers = pod_template["spec"]["containers"];
  if (containers.items().empty()) {
    containers.reject("is missing or empty. Is the file cut off?");
    return false;
  }
  for (const Json& map : {pod_template["metadata"], pod_template["metadata"]["labels"]}) {
    if (map.exists() && !map.is_object()) {
      map.reject("should be a map.");
      return false;
    }
  }
  return true;
}

}  // namespace

void resolve_workloads(WorkloadTracker& tracker, std::vector<PodObject>& pods,
                       std::vector<ClusterObject>& objects) {
  for (const ClusterObject& object : objects) {
    if (const auto* group = std::get_if<PodGroup>(&object)) tracker.put_group(*group);
  }
  std::vector<std::size_t> tracked;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (!pods[i].finished && tracker.put_pod(std::to_string(i), pods[i])) tracked.push_back(i);
  }
  for (PodGroup& group : tracker.take_changes().groups) objects.emplace_back(std::move(group));
  for (const std::size_t i : tracked) pods[i].pod = tracker.resolved(std::to_string(i));
}

std::vector<MadePod> pods_made_by(const WorkloadKind& kind, const Json& object,
                                  const std::string& name) {
  const WorkloadShape shape = kind.read ? kind.read(object) : WorkloadShape();
  std::int64_t count = 0;
  for (const PodSet& set : shape.pod_sets) count += std::int64_t{set.count} * shape.copies;
  // A kind that pods name in a label may only describe pods that something else creates.
  const auto has_a_template = [](const PodSet& set) { return set.pod_template.exists(); };
  if (shape.pod_sets.empty() ||
      (!kind.name_label.empty() && std::ranges::none_of(shape.pod_sets, has_a_template))) {
    object["spec"].reject(
        "does not show which pods it will have. Give its pods, or the object that creates them.");
  } else if (count > kMaxGangSize) {
    object["spec"].reject(fmt::format("asks for more than the limit of {} pods.", kMaxGangSize));
  }
  std::vector<MadePod> pods;
  if (shape.is_winding_down || count > kMaxGangSize) return pods;
  for (const PodSet& set : shape.pod_sets) {
    if (!check_template(set.pod_template)) return {};
    nlohmann::json pod = nlohmann::json::parse(set.pod_template.dump());
    pod["metadata"]["ownerReferences"] = {{{"apiVersion", kind.api_version},
                                           {"kind", kind.kind},
                                           {"name", name},
                                           {"controller", true}}};
    pod["spec"]["schedulerName"] = names::kScheduler;
    for (const char* field : {"namespace", "creationTimestamp"}) {
      if (const Json own = object["metadata"][field]; own.exists()) {
        pod["metadata"][field] = own.text();
      }
    }
    // A template that the adapter has made up is not in the file.
    add_pods_of(shape, set, std::move(pod), name,
                shape.documents.empty() ? set.pod_template : object, pods);
  }
  return pods;
}

}  // namespace kerf
