#include "controlplane/controllers/volcano_group_controller.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "base/log.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"

namespace kerf {
namespace {

// Whether all the pods of a Volcano Job, or of one of Kubeflow's jobs, will name Kerf.
bool job_names_kerf(const Json& job) {
  const Json spec = job["spec"];
  std::vector<Json> roles = spec["tasks"].items();
  for (const auto& [key, value] : spec.fields()) {
    if (!key.ends_with("ReplicaSpecs")) continue;
    for (const auto& [name, role] : value.fields()) roles.push_back(role);
  }
  if (roles.empty()) return spec["schedulerName"].text() == names::kScheduler;
  return std::ranges::all_of(roles, [&spec](const Json& role) {
    const std::string own = role["template"]["spec"]["schedulerName"].text();
    return (own.empty() ? spec["schedulerName"].text() : own) == names::kScheduler;
  });
}

}  // namespace

void VolcanoGroupController::watch(Informers& informers) {
  informers.subscribe(
      watched::kVolcanoGroups,
      [this](const ObjectUpdate<PodGroup>& group) { group_changed(group.json); },
      [this](const std::string& name) { forget(name); });
}

void VolcanoGroupController::forget(const std::string& name) {
  pending_.erase(name);
  changed_.erase(name);
}

void VolcanoGroupController::group_changed(const Json& object) {
  const Json metadata = object["metadata"];
  const std::string name = namespaced_name_of(object);
  const std::string phase = object["status"]["phase"].text();
  if (!phase.empty() && phase != "Pending") {
    forget(name);
    return;
  }
  changed_.insert(name);
  Pending& group = pending_[name];
  if (group.uid != metadata["uid"].text()) group = {metadata["uid"].text()};
  group.resource_version = metadata["resourceVersion"].text();
  for (const Json& owner : metadata["ownerReferences"].items()) {
    const std::string version = owner["apiVersion"].text();
    const std::size_t slash = version.find('/');
    const std::string api_group = version.substr(0, slash);
    if (!owner["controller"].boolean() || slash == std::string::npos ||
        (api_group != "batch.volcano.sh" && api_group != "kubeflow.org")) {
      continue;
    }
    const std::string plural = url_escape(absl::AsciiStrToLower(owner["kind"].text())) + 's';
    group.job_resource = fmt::format("{}.{}", plural, api_group);
    group.job_path = path_in_namespace(
        namespace_of(object), plural, owner["name"].text(),
        fmt::format("apis/{}/{}", api_group, url_escape(version.substr(slash + 1))));
  }
}

void VolcanoGroupController::pump() {
  for (const std::string& name : std::exchange(changed_, {})) {
    Pending& group = pending_.at(name);
    if ((!enqueues_all_ && group.job_path.empty()) || std::exchange(group.is_handled, true)) {
      continue;
    }
    if (enqueues_all_) {
      enqueue(name, group.uid);
    } else {
      look_up_job(name, group.uid);
    }
  }
  queue_.pump();
}

VolcanoGroupController::Pending* VolcanoGroupController::find(const std::string& name,
                                                              const std::string& uid) {
  const auto group = pending_.find(name);
  return group != pending_.end() && group->second.uid == uid ? &group->second : nullptr;
}

void VolcanoGroupController::look_up_job(const std::string& name, const std::string& uid) {
  const auto prepare = [this, name, uid]() -> std::optional<HttpRequest> {
    const Pending* group = find(name, uid);
    if (group == nullptr) return std::nullopt;
    return HttpRequest{.path = group->job_path};
  };
  const auto on_response = [this, name, uid](const HttpResponse& response) {
    const Pending* group = find(name, uid);
    // A group whose job has gone is about to be deleted.
    if (group == nullptr || response.status == 404) return WriteQueue::Verdict::kDone;
    if (response.status == 403 && unreadable_.insert(group->job_resource).second) {
      log::warn(
          "may not read the job of the PodGroup {0}, so no job of that kind is enqueued. Grant the "
          "scheduler get on {1}.",
          name, group->job_resource);
    }
    JsonDocument document;
    const auto job = document.parse(response.body);
    if (!response.ok() || !job) return WriteQueue::Verdict::kTryAgain;
    if (job_names_kerf(*job)) enqueue(name, uid);
    return WriteQueue::Verdict::kDone;
  };
  queue_.push({prepare, on_response});
}

void VolcanoGroupController::enqueue(const std::string& name, const std::string& uid) {
  const auto prepare = [this, name, uid]() -> std::optional<HttpRequest> {
    const Pending* group = find(name, uid);
    if (group == nullptr) return std::nullopt;
    const auto [name_space, group_name] = split_namespaced_name(name);
    const std::string path = path_in_namespace(name_space, "podgroups", group_name,
                                               "apis/scheduling.volcano.sh/v1beta1");
    return merge_patch(group->has_subresource ? path + "/status" : path,
                       to_json_text({{"metadata", {{"resourceVersion", group->resource_version}}},
                                     {"status", {{"phase", "Inqueue"}}}}));
  };
  const auto on_response = [this, name, uid](const HttpResponse& response) {
    Pending* group = find(name, uid);
    if (response.ok() || group == nullptr) return WriteQueue::Verdict::kDone;
    if (response.status == 404) {
      group->has_subresource = !group->has_subresource;
    } else {
      log::warn("cannot enqueue the PodGroup {}: {}", name, describe_failure(response));
    }
    return WriteQueue::Verdict::kTryAgain;
  };
  queue_.push({prepare, on_response});
}

}  // namespace kerf
