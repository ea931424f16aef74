#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "controlplane/controllers/agent_evictions.h"
#include "controlplane/controllers/tier_capacity.h"

namespace kerf {

class Ledger;

// Does for the agents what they lack the right to: it advertises each node's reclaimed capacity,
// and evicts the tier pods that an agent names, if they are on its node.
//
// A node whose measurement is missing or stale gets none, which a dead agent could not see to.
class TierController {
 public:
  TierController(Api& api, const ClusterView& view, EventRecorder& events, const Ledger& ledger);

  void node_changed(const Json& object);
  void node_removed(const std::string& name) { nodes_.erase(name); }
  void usage_changed(const Json& object);
  void usage_removed(const std::string& name) { usages_.erase(name); }

  // Gives the nodes in `events` the capacity that is safe to book in place of their allocatable,
  // and adds events for other nodes on which that has changed. All events must pass through here.
  void limit_capacity(std::vector<Event>& events);

  // Only the leader may call it, and only while it is current.
  void pump();
  // Whether no write of capacity could still apply, which the next leader would not know of.
  bool is_settled() const { return patches_.in_flight() == 0 && api_->now() >= in_doubt_until_; }

 private:
  struct KeptNode {
    TierCapacity capacity;
    std::optional<Node> as_told;  // As the engine was last given it.
    Millis next_write;
  };

  const NodeLoad* fresh_usage_of(const std::string& node) const;
  Reclaimed measured_on(const std::string& node) const;
  Reclaimed booked_on(const std::string& node) const;
  void advertise(const std::string& node);
  const ObjectRef* find_wanted(const std::string& node, const std::string& uid) const;

  Api* api_;
  const ClusterView* view_;
  const Ledger* ledger_;
  std::map<std::string, KeptNode> nodes_;
  std::map<std::string, NodeLoad> usages_;
  Millis next_limits_;
  Millis next_look_;
  Millis in_doubt_until_;
  RecurringProblem problem_;
  WriteQueue patches_;
  AgentEvictions evictions_;
};

}  // namespace kerf
