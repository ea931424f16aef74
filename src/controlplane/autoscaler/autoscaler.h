#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controlplane/autoscaler/node_marker.h"
#include "controlplane/autoscaler/node_requests.h"
#include "controlplane/autoscaler/plan_thread.h"
#include "infra/metrics/metrics.h"
#include "k8s/informers/informers.h"
#include "scheduler/engine.h"
#include "tools/autoscale/provisioner.h"

namespace kerf {

// The live scheduler's side of node autoscaling. The cloud is left to Cluster Autoscaler or
// Karpenter, which this tells what to add and what to keep.
//
//   events ──► PlanThread ──► Provisioner ──► NodeRequests ──► stand-in pods, ProvisioningRequests
//   Nodes ────────────────────────┘ │ └─────► NodeMarker ────► taints and annotations
//                                   └───────► NodeHolds for the engine
//
// It follows the cluster on every replica, and plans and writes only on the leader.
class Autoscaler {
 public:
  Autoscaler(Api& api, Informers& informers, const AutoscalerOptions& options,
             EngineOptions settings);

  // Sees the events on their way to the engine, and adds its own.
  void adjust_events(std::vector<Event>& events);
  // Plans, if `may_act` and a plan is due. Returns the notes of a plan that has just been made.
  std::optional<std::vector<ScaleUpPlan::Note>> plan(const Engine& engine, bool may_act);
  // Sends the writes that are due. REQUIRES: this replica leads.
  void write(const Engine& engine);

  const AutoscalerState& state() const { return provisioner_.state(); }
  void restore(AutoscalerState state);
  void report(Metrics& page) const;

 private:
  void node_changed(const ObjectUpdate<Node>& node);
  void node_removed(const std::string& name);
  bool is_plan_due(const Engine& engine) const;
  void log_new_asks(std::int64_t after_id) const;
  void mark_nodes(const Engine& engine);

  const Api* api_;
  EngineOptions settings_;
  Provisioner provisioner_;
  PlanThread thread_;
  NodeRequests requests_;
  NodeMarker marker_;

  std::vector<Event> unsent_;  // For the engine.
  std::set<std::string> terminating_nodes_;
  std::set<std::string> draining_;
  std::map<std::string, double> failures_;  // By group.

  bool may_write_ = false;  // Whether a plan has been made, and the cluster is still known.
  bool has_planned_ = false;
  bool has_caught_up_ = true;  // False from restore() until Provisioner::catch_up() has run.
  std::optional<std::vector<WantedNode>> shown_;  // What `requests_` was last given.
  std::optional<Millis> ready_since_;  // Since when a ready node has waited to be opened.
  Millis started_at_;                  // Of the last plan.
  Millis not_before_;
  Millis next_scan_at_;
  Millis next_drain_at_;
};

}  // namespace kerf
