#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/framework/events.h"
#include "scheduler/ledger/ledger.h"
#include "tools/autoscale/scale_up_plan.h"

namespace kerf {

// Keeps the AutoscalerState: it takes plans over, matches new nodes with those that were asked for,
// and gives up on those that do not come. It has no I/O, and both the live scheduler and `kerf
// replay` drive one. A WantedNode moves through these states:
//
//   apply() ──► asked for ──► joined ──► ready ──► open_ready_nodes() ──► open, or kept
//                   │            │
//                   └────────────┴─ timeout or refusal ──► given up
//
// From joining until it is open, a NodeHold closes the node to all pods.
class Provisioner {
 public:
  // Some nodes that were not delivered.
  struct Failure {
    std::string group;
    std::string message;
  };

  // With `requests_gangs`, the nodes that a gang asks for together get a WantedNode::request.
  Provisioner(AutoscalerLimits limits, bool requests_gangs)
      : state_{limits}, requests_gangs_(requests_gangs) {}

  const AutoscalerState& state() const { return state_; }
  // Continues from an earlier leader's state, but keeps the limits.
  void restore(AutoscalerState state);
  // Call it after restore(), to learn what the nodes have done since that state was saved.
  void catch_up(const Ledger& ledger);

  // `plan` may have been made from an older state, but only one plan may be in the making.
  void apply(ScaleUpPlan plan, Millis now);

  void note_node(const Node& node);
  void note_node_removed(const std::string& name);
  bool has_ready_nodes() const;
  // Call this once the autoscaler no longer sees a request for those nodes.
  void open_ready_nodes();

  // Gives up on the nodes of this ProvisioningRequest.
  void note_refused(std::int64_t request, const std::string& cause);
  // Gives up on the nodes that are overdue, and forgets old failures.
  void expire(Millis now);
  // When a node is next overdue, or a backoff next ends.
  std::optional<Millis> next_deadline(Millis now) const;
  std::vector<Failure> take_failures() { return std::exchange(failures_, {}); }

  // Appends the events that bring an engine's NodeHolds up to date.
  void update_holds(std::vector<Event>& events);

 private:
  GangScaleUp* find_gang(const std::string& name);
  void take_gangs_from(ScaleUpPlan& plan, Millis now);
  void give_up_on(const std::string& shape, const std::function<bool(const WantedNode&)>& is_lost,
                  const std::string& cause);
  Millis deadline_of(const WantedNode& wanted) const;

  AutoscalerState state_;
  bool requests_gangs_;
  // For each node, the highest id of a WantedNode that it may yet turn out to be.
  std::map<std::string, std::int64_t> highest_ids_;
  std::map<std::int64_t, std::string> opened_;  // By id, the nodes opened since the last plan.
  std::vector<Failure> failures_;
  bool are_holds_current_ = true;
  std::map<std::string, NodeHold> holds_;  // As the engine has them.
};

}  // namespace kerf
