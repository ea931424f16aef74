#pragma once

#include <memory>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/api_client.h"
#include "k8s/client/event_recorder.h"
#include "k8s/objects/inventory_codec.h"
#include "model/node.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// Keeps the inventory annotation and the labels of the agent's Node up to date, and records the
// agent's Kubernetes Events. It reads the Node again every minute, in case the Node was edited or
// recreated, and writes only what differs.
class NodePublisher {
 public:
  NodePublisher(ClusterAccess access, std::string node_name);

  // Sets what the Node should say, for poll() to write. See inventory_json() for the arguments.
  void publish(const std::shared_ptr<const NodeInventory>& inventory,
               const std::optional<GpuHolders>& holders, const AgentEvictions& to_evict);
  // Records a change in a GPU's health as an Event on the Node.
  void record_event(bool healthy, const std::string& message);
  void record_mig_failure(const std::string& message);
  void record(KubeEvent event) { events_.record(std::move(event)); }

  // Sends the requests that are due, and waits at most `timeout` for replies.
  void poll(Millis timeout);

  // Other code on the same thread may send requests through this client. poll() serves those too.
  Api& api() { return api_; }

 private:
  struct State {
    std::shared_ptr<const NodeInventory> inventory;
    std::optional<GpuHolders> holders;
    AgentEvictions to_evict;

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
