#pragma once

#include <map>
#include <string>

#include "base/recurring_problem.h"
#include "live/agents_evictions.h"

namespace kerf {

// Does for the agents what they lack the right to: it advertises each node's reclaimed capacity,
// and evicts the tier pods that an agent names, if they are on its node.
//
// A node whose measurement is missing or stale gets none, which a dead agent could not see to.
class TierKeeper {
 public:
  TierKeeper(Api& api, const ClusterView& view, EventRecorder& events);

  void node_changed(const Json& object);
  void node_removed(const std::string& name) { nodes_.erase(name); }
  void usage_changed(const Json& object);
  void usage_removed(const std::string& name) { usages_.erase(name); }

  // Only the leader may call it, and only while it is current.
  void pump();

 private:
  struct Advertised {
    Reclaimed amounts;
    Millis not_before;
  };

  const NodeLoad* fresh_usage_of(const std::string& node) const;
  void advertise(const std::string& node);
  const Address* find_wanted(const std::string& node, const std::string& uid) const;

  Api* api_;
  const ClusterView* view_;
  std::map<std::string, Advertised> nodes_;
  std::map<std::string, NodeLoad> usages_;
  Millis next_look_;
  RecurringProblem problem_;
  WriteQueue patches_;
  AgentsEvictions evictions_;
};

}  // namespace kerf
