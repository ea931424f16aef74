#include "node/agent/node_publisher.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/json_output.h"
#include "k8s/fields/names.h"
#include "k8s/json/json.h"
#include "node/inventory/inventory_output.h"
#include "node/inventory/node_labels.h"

namespace kerf {
namespace {

// Returns a merge patch for the Node's `metadata`, or null if nothing needs to change.
JsonValue changes_to(const Json& metadata, const NodeInventory& inventory,
                     const std::string& annotation) {
  JsonValue changes;
  if (metadata["annotations"][names::kInventoryAnnotation].text() != annotation) {
    changes["annotations"][std::string(names::kInventoryAnnotation)] = annotation;
  }
  const std::map<std::string, std::string> labels = node_labels(inventory);
  for (const auto& [key, value] : labels) {
    const Json present = metadata["labels"][key];
    if (!present.exists() || present.text() != value) changes["labels"][key] = value;
  }
  for (const auto& [key, value] : metadata["labels"].fields()) {
    const std::string name(key);
    if (is_label_managed_by_agent(key, inventory) && !labels.contains(name)) {
      changes["labels"][name] = nullptr;
    }
  }
  return changes;
}

}  // namespace

NodePublisher::NodePublisher(ClusterAccess access, std::string node_name)
    : api_(std::move(access)), node_name_(std::move(node_name)) {}

void NodePublisher::publish(const std::shared_ptr<const NodeInventory>& inventory,
                            const std::optional<GpuHolders>& holders,
                            const AgentEvictions& to_evict) {
  const State state{inventory, holders, to_evict};
  if (std::exchange(wanted_, state) != state && failures_ == 0) next_check_ = Millis();
}

void NodePublisher::poll(Millis timeout) {
  if (wanted_.inventory && !being_published_ && steady_now() >= next_check_) {
    being_published_ = wanted_;
    api_.send({.path = "/api/v1/nodes/" + url_escape(node_name_)},
              [this](const HttpResponse& response) { on_node(response); });
  }
  events_.pump();
  api_.poll(timeout);
}

void NodePublisher::on_node(const HttpResponse& response) {
  JsonDocument document;
  const auto node = document.parse(response.body);
  const auto& [inventory, holders, to_evict] = *being_published_;
  const JsonValue changes = response.ok() && node
                                ? changes_to((*node)["metadata"], *inventory,
                                             inventory_json(*inventory, holders, to_evict))
                                : nullptr;
  if (changes.is_null()) {
    finish(response);
    return;
  }
  api_.send(
      merge_patch("/api/v1/nodes/" + url_escape(node_name_), to_json_text({{"metadata", changes}})),
      [this](const HttpResponse& reply) { finish(reply); });
}

void NodePublisher::finish(const HttpResponse& response) {
  const bool ok = problem_.check(check_response(response), "cannot update the Node");
  failures_ = ok ? 0 : failures_ + 1;
  const bool outdated = std::exchange(being_published_, std::nullopt) != wanted_;
  const Millis pause =
      ok ? Millis(outdated ? 0 : 60'000) : std::max(backoff_after(failures_), response.retry_after);
  next_check_ = steady_now() + pause;
}

void NodePublisher::record_event(bool healthy, const std::string& message) {
  // The kubelet's Events have the node's name in place of its UID, so `kubectl describe` searches
  // for that.
  events_.record({"Node", "", node_name_, node_name_, !healthy,
                  healthy ? "GpuRecovered" : "GpuUnhealthy", message});
}

void NodePublisher::record_mig_failure(const std::string& message) {
  events_.record({"Node", "", node_name_, node_name_, true, "MigChangeFailed", message});
}

}  // namespace kerf
