#pragma once

#include <memory>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/api_client.h"
#include "k8s/client/event_recorder.h"
#include "model/node.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// Keeps the inventory and labels of the agent's Node true, and records events on it. It looks again
// every minute, in case the Node was edited or made anew, and writes only what differs.
class NodePublisher {
 public:
  NodePublisher(ClusterAccess access, std::string node_name);

  void publish(const std::shared_ptr<const NodeInventory>& inventory,
               const std::optional<GpuHolders>& holders, const std::set<std::string>& to_evict);
  void record_event(bool healthy, const std::string& message);
  void record(KubeEvent event) { events_.record(std::move(event)); }

  // Does what is due, and waits for the API server no longer than `patience`.
  void poll(Millis timeout);

  // For other requests of the same thread, which poll() then serves too.
  Api& api() { return api_; }

 private:
  struct State {
    std::shared_ptr<const NodeInventory> inventory;
    std::optional<GpuHolders> holders;
    std::set<std::string> to_evict;

    bool operator==(const State&) const = default;
  };

  void on_node(const HttpResponse& response);
  void finish(const HttpResponse& response);

  ApiClient api_;
  EventRecorder events_{api_, "kerf-agent", 10};
  std::string node_name_;
  State wanted_;
  std::optional<State> being_published_;
  Millis next_check_;
  int failures_ = 0;
  RecurringProblem problem_;
};

}  // namespace kerf
