#include "placement/placer.h"

#include "base/error.h"
#include "constraints/node_filter.h"
#include "constraints/node_rules.h"
#include "placement/gpu_plan.h"

namespace kerf {

Booking booking_for(PodId id, const Pod& pod, const Decision& decision) {
  Booking booking{id, pod.request.cpu, pod.request.memory, decision.gpus, pod.traits};
  booking.priority = pod.priority;
  if (pod.traits->tenancy->reservation) booking.tenure = Tenure::kReserved;
  if (!decision.volumes.empty()) {
    Traits traits = *pod.traits;
    traits.volume_choices = decision.volumes;
    booking.traits = Shared(std::move(traits));
  }
  return booking;
}

// One pod, against the ledger as it is.
class Placer::Candidate {
 public:
  Candidate(const Ledger& ledger, const Catalog& catalog, const Pod& pod)
      : ledger_(&ledger), pod_(&pod), filter_(ledger, catalog, pod) {
    if (GpuPlanner::is_needed_for(pod.request)) planner_.emplace(ledger, pod.request);
  }

  const NodeFilter& filter() const { return filter_; }

  // REQUIRES: the pod's shape fits the node.
  std::optional<std::int64_t> preference(NodeId node) const {
    if (filter_.obstacle(node) || (planner_ && !planner_->plan(node, ledger_->state(node)))) {
      return std::nullopt;
    }
    return filter_.preference(node);
  }

  std::optional<Obstacle> obstacle(NodeId id, const Shape& shape) const {
    const NodeState& state = ledger_->state(id);
    if (!shape.tolerates(state.taints)) return Obstacle::kTaint;
    if (!selects_node(*pod_->traits->affinity, ledger_->node(id))) return Obstacle::kNodeAffinity;
    if (!has_gpus(id, state, shape)) {
      return has_gpus(id, ledger_->empty_state(id), shape) ? Obstacle::kGpu : Obstacle::kNoSuchGpu;
    }
    if (state.free_cpu < shape.cpu) return Obstacle::kCpu;
    if (state.free_memory < shape.memory) return Obstacle::kMemory;
    if (state.free_pod_slots == 0) return Obstacle::kPodSlots;
    return filter_.obstacle(id);
  }

  std::vector<Obstacle> obstacles(NodeId id, const Shape& shape) const {
    const NodeState& state = ledger_->state(id);
    std::vector<Obstacle> all = filter_.obstacles(id);
    if (!shape.tolerates(state.taints)) all.push_back(Obstacle::kTaint);
    if (!has_gpus(id, state, shape)) {
      // The kubelet's count of GPUs is then short too, which is no further obstacle.
      const std::string* lacking = lacking_resource(*ledger_, id, *pod_->traits);
      const auto is_of_gpus = [lacking](const ResourceUse& use) {
        return &use.name == lacking && use.only_where_listed;
      };
      if (std::ranges::any_of(pod_->traits->resources, is_of_gpus)) {
        std::erase(all, Obstacle::kResource);
      }
      all.push_back(has_gpus(id, ledger_->empty_state(id), shape) ? Obstacle::kGpu
                                                                  : Obstacle::kNoSuchGpu);
    }
    if (state.free_cpu < shape.cpu) all.push_back(Obstacle::kCpu);
    if (state.free_memory < shape.memory) all.push_back(Obstacle::kMemory);
    if (state.free_pod_slots == 0) all.push_back(Obstacle::kPodSlots);
    return all;
  }

  // REQUIRES: !obstacle(placement.node, shape).
  Decision decision(Placement placement, const Shape& shape) const {
    const NodeId node = placement.node;
    const GpuSet gpus = well_connected(*ledger_, node, shape, placement.gpus);
    const NodeState& state = ledger_->state(node);
    Decision decision{node, {}, *filter_.volumes().plan(ledger_->node(node))};
    if (!planner_) {
      decision.gpus = slices_of(state, shape, gpus);
    } else if (auto favoured = planner_->plan(node, state, gpus)) {
      decision.gpus = std::move(*favoured);
    } else {
      decision.gpus = *planner_->plan(node, state);  // The other search ran out of steps.
    }
    return decision;
  }

  void count_nodes(const Shape& shape, Refusal& refusal) const {
    ledger_->for_each_node([&](NodeId node) {
      const auto found = obstacle(node, shape);
      KERF_CHECK(found.has_value());
      ++refusal.nodes[*found];
      if (found != Obstacle::kResource) return;
      const std::string& name = *lacking_resource(*ledger_, node, *pod_->traits);
      const bool is_the_only_one = refusal.resource.empty() || refusal.resource == name;
      refusal.resource = is_the_only_one ? name : "other resources";
    });
  }

 private:
  bool has_gpus(NodeId node, const NodeState& state, const Shape& shape) const {
    return gpus_fit(state, shape) && (!planner_ || planner_->plan(node, state));
  }

  const Ledger* ledger_;
  const Pod* pod_;
  NodeFilter filter_;
  std::optional<GpuPlanner> planner_;
};

tl::expected<Decision, Refusal> Placer::place(const Pod& pod) {
  if (pod.hold) return tl::unexpected(Refusal::of(pod.hold->reason, pod.hold->message));
  const Candidate candidate(*ledger_, *catalog_, pod);
  if (const auto& problem = candidate.filter().volumes().problem()) {
    return tl::unexpected(Refusal::of(Reason::kVolumeNotReady, *problem));
  }
  if (const auto node =
          pod.nominated_node.empty() ? std::nullopt : ledger_->find_node(pod.nominated_node)) {
    const Shape& shape = index_.shape_of(pod.request);
    if (!candidate.obstacle(*node, shape)) {
      return candidate.decision({*node, index_.rate(*node, shape).gpus}, shape);
    }
  }

  const Sieve sieve{[&candidate](NodeId node) { return candidate.preference(node); },
                    candidate.filter().highest_preference()};
  const auto found = index_.find(pod.request, &sieve);
  if (found) return candidate.decision(found->placement, *found->shape);
  Refusal refusal{found.error()};
  if (count_nodes_) candidate.count_nodes(index_.shape_of(pod.request), refusal);
  return tl::unexpected(std::move(refusal));
}

std::optional<Decision> Placer::place_among(const Pod& pod, Shortlist& list) {
  const Candidate candidate(*ledger_, *catalog_, pod);
  if (pod.hold || candidate.filter().volumes().problem()) return std::nullopt;
  const Shape& shape = index_.shape_of(pod.request);
  const auto add = [&](std::ptrdiff_t earliness) {
    const NodeId node = list.nodes_[static_cast<std::size_t>(-earliness)];
    if (!fits(ledger_->state(node), shape)) return;
    list.best_first_.push(
        {index_.rate(node, shape).score, candidate.filter().preference(node), earliness});
  };
  if (list.request_ != pod.request) {
    list.request_ = pod.request;
    list.best_first_ = {};
    for (std::ptrdiff_t position = 0; position < std::ssize(list.nodes_); ++position) {
      add(-position);
    }
  }

  std::optional<Decision> decision;
  std::vector<Shortlist::Entry> ruled_out;
  while (!decision && !list.best_first_.empty()) {
    const Shortlist::Entry best = list.best_first_.top();
    const NodeId node = list.nodes_[static_cast<std::size_t>(-best.earliness)];
    const bool has_room = fits(ledger_->state(node), shape);
    const Rating rating = has_room ? index_.rate(node, shape) : Rating();
    if (!has_room || rating.score != best.score) {
      list.best_first_.pop();
      add(best.earliness);
    } else if (candidate.obstacle(node, shape)) {
      list.best_first_.pop();
      ruled_out.push_back(best);
    } else {
      decision = candidate.decision({node, rating.gpus}, shape);
    }
  }
  for (const Shortlist::Entry& entry : ruled_out) list.best_first_.push(entry);
  return decision;
}

std::vector<std::pair<NodeId, std::vector<Obstacle>>> Placer::obstacles_to(const Pod& pod) {
  const Candidate candidate(*ledger_, *catalog_, pod);
  const Shape shape = ledger_->shape_of(pod.request);
  std::vector<std::pair<NodeId, std::vector<Obstacle>>> all;
  if (candidate.filter().volumes().problem()) return all;
  for (const NodeId node : index_.nodes()) all.emplace_back(node, candidate.obstacles(node, shape));
  return all;
}

std::optional<Decision> Placer::place_on(const Pod& pod, NodeId node, GpuSet favourites) {
  const Shape& shape = index_.shape_of(pod.request);
  if (pod.hold || !fits(ledger_->state(node), shape)) return std::nullopt;
  const Candidate candidate(*ledger_, *catalog_, pod);
  if (candidate.filter().volumes().problem() || candidate.obstacle(node, shape)) {
    return std::nullopt;
  }
  Decision decision = candidate.decision({node, index_.rate(node, shape).gpus}, shape);
  if (favourites.includes(gpus_of(decision.gpus)) || favourites.empty()) return decision;
  auto favoured = GpuPlanner(*ledger_, pod.request).plan(node, ledger_->state(node), favourites);
  if (favoured) decision.gpus = std::move(*favoured);
  return decision;
}

}  // namespace kerf
