#include "scheduler/cycle/kubelet_wait.h"

#include <map>
#include <string>
#include <utility>

#include "base/containers.h"

namespace kerf {
namespace {

// Adds up what the pods of one job request from each node that has an agent.
class KubeletDemands {
 public:
  explicit KubeletDemands(const Ledger& ledger) : ledger_(&ledger) {}

  void add(NodeId node, const PodConstraints& pod) {
    // No kubelet ever sees a reservation.
    if (ledger_->node(node).gpu_resources.empty() || pod.scheduling->reservation) return;
    std::vector<ResourceUse>& wanted = by_node_[node];
    append(wanted, pod.resources);
  }

  std::optional<LaggingKubelet> first_unmet() const {
    for (const auto& [node, wanted] : by_node_) {
      auto shortfall = kubelet_shortfall(*ledger_, node, ledger_->node(node).gpu_resources, wanted);
      if (shortfall) return LaggingKubelet{node, std::move(*shortfall)};
    }
    return std::nullopt;
  }

 private:
  const Ledger* ledger_;
  std::map<NodeId, std::vector<ResourceUse>> by_node_;
};

}  // namespace

std::optional<LaggingKubelet> lagging_kubelet(const Ledger& ledger,
                                              std::span<const Assignment> assignments) {
  KubeletDemands demands(ledger);
  for (const Assignment& assignment : assignments) {
    demands.add(assignment.decision.node, *assignment.member->pod->constraints);
  }
  return demands.first_unmet();
}

std::optional<LaggingKubelet> lagging_kubelet(const Ledger& ledger, const Plan& plan) {
  KubeletDemands demands(ledger);
  for (const auto& [node, booking] : plan.assignments) demands.add(node, *booking.constraints);
  return demands.first_unmet();
}

bool is_overdue(const Nomination& nomination, Millis now) {
  return nomination.awaits_kubelet_since &&
         *nomination.awaits_kubelet_since + kKubeletTimeout <= now;
}

NodeSet nodes_for_preemption(const PlacementContext& context, const Job& job,
                             const Nomination& waited_for) {
  const Ledger& ledger = *context.ledger;
  const auto lagging = lagging_kubelet(ledger, waited_for.plan);
  const Pod& pod = *job.first().pod;
  const Shape shape = ledger.shape_of(pod.request);
  NodeSet nodes = ledger.nodes().all();
  ledger.work().add(ledger.nodes().in_order().size());
  for (const NodeId node : ledger.nodes().in_order()) {
    const bool lags = (lagging && lagging->node == node) ||
                      (fits(ledger.state(node), shape) &&
                       kubelet_shortfall(ledger, node, ledger.node(node).gpu_resources,
                                         pod.constraints->resources));
    if (lags) nodes.erase(ledger.nodes().rank_of(node));
  }
  return nodes;
}

Refusal refusal_for(const Ledger& ledger, const LaggingKubelet& kubelet, bool is_overdue) {
  std::string message = "The pod is nominated for room that is free. " +
                        describe(kubelet.shortfall, ledger.node(kubelet.node).name);
  if (is_overdue) {
    message += " That should take only seconds. Check that Kerf's agent runs on that node.";
  }
  return Refusal::of(Reason::kAwaitingKubelet, std::move(message));
}

}  // namespace kerf
