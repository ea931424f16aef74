#include "tools/autoscale/demand.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "scheduler/filters/node_rules.h"
#include "tools/autoscale/node_groups.h"

namespace kerf {
namespace {

// Cluster Autoscaler buys nothing for pods below this priority either.
constexpr std::int32_t kLowestPriority = -10;

// One empty node of each shape, against which requests are measured.
class ShapeGauge {
 public:
  explicit ShapeGauge(std::span<const NodeShape> shapes) : shapes_(shapes) {
    for (const NodeShape& shape : shapes) {
      Node node = shape.node;
      node.name = shape.name;
      for (Gpu& gpu : node.gpus) gpu.healthy = true;
      nodes_.push_back(ledger_.put_node(std::move(node)));
      prices_.push_back(static_cast<double>(price_of(shape.group, shape.node)));
    }
  }

  // By shape, the part of a node that the pod takes, or 0.
  std::vector<float> parts_for(const Pod& pod) const {
    const PodConstraints& constraints = *pod.constraints;
    const bool has_claims = !constraints.resource_claims.empty();
    Request request = pod.request;
    // Which devices a claim accepts is known only once they are published.
    if (has_claims) request = {request.cpu, request.memory, request.gpu, {}, request.tolerations};
    const Shape size = ledger_.shape_of(request);
    Shape host_size = size;
    host_size.gpu = {};
    std::vector<float> parts(shapes_.size());
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      const NodeState& empty = ledger_.empty_state(nodes_[i]);
      std::int64_t copies = copies_on(empty, size);
      if (has_claims) {
        copies = shapes_[i].slices.empty()
                     ? 0
                     : std::max(copies, std::min<std::int64_t>(copies_on(empty, host_size), 1));
      }
      if (copies > 0 && !shapes_[i].is_superseded &&
          selects_node(*constraints.affinity, ledger_.node(nodes_[i])) &&
          lacking_resource(ledger_, nodes_[i], constraints) == nullptr) {
        parts[i] = 1 / static_cast<float>(copies);
      }
    }
    return parts;
  }

  void rule_out_gpu_nodes(std::vector<float>& nodes) const {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!shapes_[i].node.gpus.empty()) nodes[i] = 0;
    }
  }

  // The position of the shape on which `nodes` cost the least, and that cost.
  std::optional<std::pair<std::size_t, double>> cheapest(std::span<const float> nodes) const {
    std::optional<std::pair<std::size_t, double>> best;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const double cost = nodes[i] * prices_[i];
      if (cost > 0 && (!best || cost < best->second)) best = {i, cost};
    }
    return best;
  }

 private:
  std::span<const NodeShape> shapes_;
  Ledger ledger_{NodeOrder::kAsAdded};
  std::vector<NodeId> nodes_;
  std::vector<double> prices_;
};

bool may_ask_for_nodes(const PlanningContext& planning,
                       const SchedulingQueue::WaitingPod& waiting) {
  const SchedulingPolicy& scheduling = *waiting.queued.pod->constraints->scheduling;
  return waiting.why != nullptr && kind_of(waiting.why->reason) != ReasonKind::kHeld &&
         waiting.why->reason != Reason::kPreempting &&
         waiting.queued.pod->priority >= kLowestPriority && !scheduling.other_scheduler &&
         scheduling.tier == Tier::kProduction &&
         (!scheduling.reservation || scheduling.reservation->moving_from.empty()) &&
         !planning.quota().tree()[waiting.queue].is_over_budget;
}

bool is_without_gpus(const JobMember& member) {
  return member.pod->request.gpu.is_none() && member.pod->constraints->resource_claims.empty();
}

Demand demand_of(const SchedulingUnit& unit, const ShapeGauge& gauge) {
  Demand demand;
  std::set<std::string> gangs;
  for (const QueuedPod& queued : unit.pods) {
    demand.pods.push_back(queued.id);
    const std::string& gang = queued.pod->constraints->scheduling->gang;
    if (!gang.empty() && (unit.is_a_gang || unit.job.has_topology_rules())) gangs.insert(gang);
  }
  demand.gangs.assign(gangs.begin(), gangs.end());
  const auto& members = unit.job.required;
  for (auto first = members.begin(); first != members.end();) {
    const auto last = std::find_if(first, members.end(), [first](const JobMember& one) {
      return !are_alike(*one.pod, *first->pod);
    });
    std::vector<float> nodes = gauge.parts_for(*first->pod);
    for (float& part : nodes) part *= static_cast<float>(last - first);
    if (first == members.begin()) {
      demand.nodes = std::move(nodes);
    } else {
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        demand.nodes[i] += demand.nodes[i] > 0 ? nodes[i] : 0;
      }
      demand.others.push_back(std::move(nodes));
    }
    first = last;
  }
  // Such a job would buy GPUs that no queue's limit counts.
  if (std::ranges::all_of(members, is_without_gpus)) gauge.rule_out_gpu_nodes(demand.nodes);
  if (const auto best = gauge.cheapest(demand.nodes)) {
    std::tie(demand.cheapest_shape, demand.cost) = *best;
  }
  demand.shapes_that_fit =
      demand.nodes.size() - static_cast<std::size_t>(std::ranges::count(demand.nodes, 0.0F));
  return demand;
}

}  // namespace

std::vector<Demand> find_demands(const PlanningContext& planning, std::span<const NodeShape> shapes,
                                 PodId first_new_pod) {
  std::vector<SchedulingQueue::WaitingPod> waiting = planning.waiting_pods();
  std::erase_if(waiting, [&](const auto& one) {
    return one.queued.id >= first_new_pod || !may_ask_for_nodes(planning, one);
  });
  std::ranges::sort(waiting, QueueOrder(), &SchedulingQueue::WaitingPod::queued);

  const ShapeGauge gauge(shapes);
  absl::flat_hash_set<PodId> seen;
  std::map<QueueId, std::size_t> lengths;
  std::multimap<std::size_t, Demand> by_turn;
  for (const auto& [queued, queue, why] : waiting) {
    if (seen.contains(queued.id)) continue;
    const SchedulingUnit unit = planning.unit_of(queued.id);
    for (const QueuedPod& member : unit.pods) seen.insert(member.id);
    if (!unit.refusal && !unit.job.required.empty()) {
      by_turn.emplace(lengths[queue]++, demand_of(unit, gauge));
    }
  }
  std::vector<Demand> demands;
  demands.reserve(by_turn.size());
  for (auto& [turn, demand] : by_turn) demands.push_back(std::move(demand));
  return demands;
}

}  // namespace kerf
