#include "controlplane/autoscaler/node_marker.h"

#include <array>
#include <utility>

#include "base/containers.h"
#include "base/json_output.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "tools/autoscale/node_groups.h"

namespace kerf {
namespace {

// Each autoscaler, with the annotation that keeps it from removing a node.
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kProtections = {
    {{"cluster-autoscaler", "cluster-autoscaler.kubernetes.io/scale-down-disabled"},
     {"karpenter", "karpenter.sh/do-not-disrupt"}}};

}  // namespace

void NodeMarker::node_changed(const Node& node, const Json& object) {
  const Json annotations = object["metadata"]["annotations"];
  const Json taints = object["spec"]["taints"];
  KnownNode& known = nodes_[node.name];
  known.marks = {.is_protected = annotations[names::kProtectedAnnotation].exists(),
                 .is_draining = has_taint(node.soft_taints, names::kDrainingTaint)};
  for (const Json& taint : taints.items()) {
    known.marks.is_kept |= taint["key"].text() == names::kKeptTaint;
  }
  known.has_finished_starting =
      has_taint(node.taints, names::kStartupTaint) && is_agent_ready(node);
  known.resource_version = object["metadata"]["resourceVersion"].text();
  known.taints = taints.is_list() ? taints.dump() : "[]";
  known.annotated_for = annotations[names::kProtectedAnnotation].text();
  for (const auto& [autoscaler, key] : kProtections) {
    if (!known.marks.is_protected && annotations[key].exists()) {
      known.annotated_for += std::string(autoscaler) + ',';
    }
  }
}

// The annotation kerf.dev/protected names what Kerf has set, so that an operator's own protection
// is never taken off.
HttpRequest NodeMarker::request_for(const std::string& name, const KnownNode& node, Marks wanted) {
  JsonValue patch = {{"metadata", {{"resourceVersion", node.resource_version}}}};
  if (wanted.is_protected != node.marks.is_protected) {
    JsonValue& annotations = patch["metadata"]["annotations"];
    std::string own;
    for (const auto& [autoscaler, key] : kProtections) {
      if (contains(split_list(node.annotated_for, ','), autoscaler) == wanted.is_protected) {
        continue;
      }
      annotations[std::string(key)] = wanted.is_protected ? JsonValue("true") : JsonValue();
      own += (own.empty() ? "" : ",") + std::string(autoscaler);
    }
    annotations[std::string(names::kProtectedAnnotation)] =
        wanted.is_protected ? JsonValue(own) : JsonValue();
  }
  JsonValue& taints = patch["spec"]["taints"] = JsonValue::array();
  for (const JsonValue& taint : JsonValue::parse(node.taints)) {
    const std::string key = taint.value("key", "");
    if (key != names::kKeptTaint && key != names::kDrainingTaint &&
        (key != names::kStartupTaint || !node.has_finished_starting)) {
      taints.push_back(taint);
    }
  }
  if (wanted.is_kept) taints.push_back({{"key", names::kKeptTaint}, {"effect", "NoSchedule"}});
  if (wanted.is_draining) {
    taints.push_back({{"key", names::kDrainingTaint}, {"effect", "PreferNoSchedule"}});
  }
  return merge_patch("/api/v1/nodes/" + url_escape(name), to_json_text(patch));
}

void NodeMarker::update(const std::function<Marks(const std::string&)>& wanted) {
  if (!queue_.is_idle() || api_->now() < not_before_) return;
  for (auto& [name, node] : nodes_) {
    const Marks marks = wanted(name);
    // After a write, the node's next version has to be seen first.
    if ((marks == node.marks && !node.has_finished_starting) ||
        node.written_version == node.resource_version) {
      continue;
    }
    node.written_version = node.resource_version;
    queue_.push(request_for(name, node, marks),
                [this, written = name](const HttpResponse& response) {
                  const bool is_outdated = response.status == 409 || response.status == 404;
                  if (!problem_.check(is_outdated ? Result<>() : check_response(response),
                                      "cannot mark a node for the autoscaler")) {
                    not_before_ = api_->now() + Millis(2000);
                    if (KnownNode* known = find_or_null(nodes_, written)) {
                      known->written_version.clear();
                    }
                  }
                  return WriteQueue::Verdict::kDone;
                });
  }
}

}  // namespace kerf
