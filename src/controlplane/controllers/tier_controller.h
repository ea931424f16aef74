#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "controlplane/controllers/controller.h"
#include "controlplane/controllers/evictor.h"
#include "controlplane/controllers/tier_capacity.h"

namespace kerf {

// Manages the mid and batch tiers, whose pods run on CPU and memory that other pods have requested
// but do not use. Each node's agent measures that capacity and publishes it in a NodeUsage, but has
// no right to act on it. So this controller advertises the capacity in the Node's status, and
// evicts the tier pods that the agent names, provided that they are on the agent's own node.
//
// A node whose measurement is missing or stale gets no capacity, so a dead agent does no harm.
class TierController final : public Controller {
 public:
  explicit TierController(const ControllerContext& context);

  void watch(Informers& informers) override;
  void pump() override;

  // Replaces the tiers' allocatable of each node in `events` by the capacity that is safe to book,
  // and adds events for the other nodes whose safe capacity has changed.
  void adjust_events(std::vector<Event>& events) override;

  // Whether no write of capacity could still land, unknown to the next leader.
  bool is_settled() const override {
    return patches_.in_flight() == 0 && api_->now() >= in_doubt_until_;
  }

 private:
  struct NodeEntry {
    TierCapacity capacity;
    std::optional<Node> last_sent;  // The node as the engine last got it.
    Millis next_write;
  };

  void node_changed(const ObjectUpdate<Node>& node);
  void usage_changed(const ObjectUpdate<NodeLoad>& update);
  const NodeLoad* fresh_usage_of(const std::string& node) const;
  Reclaimed measured_on(const std::string& node) const;
  Reclaimed booked_on(const std::string& node) const;
  void advertise(const std::string& node);
  void evict_named_pods(const std::string& node);
  // Returns the pod if the node's agent names it and may do so, and null otherwise.
  const ObjectRef* find_victim(const std::string& node, const std::string& uid) const;

  Api* api_;
  const ClusterView* view_;
  const Ledger* ledger_;
  std::map<std::string, NodeEntry> nodes_;
  std::map<std::string, NodeLoad> usages_;
  Millis next_adjustment_;
  Millis next_sync_;
  Millis in_doubt_until_;
  RecurringProblem problem_;
  WriteQueue patches_;
  Evictor evictor_;
};

}  // namespace kerf
