#include "scheduler/scoring/pod_fit.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/error.h"
#include "scheduler/filters/kubelet_counts.h"
#include "scheduler/filters/node_rules.h"

namespace kerf {
namespace {

NodeState less_gpus(NodeState state, const Slices& gpus) {
  state.take({.pod = Booking::kStrangers, .gpus = gpus});
  return state;
}

Obstacle why_no_slot(const Ledger& ledger, NodeId node) {
  return ledger.overbooking(node).is_of_the_host() ? Obstacle::kOverbooked : Obstacle::kPodSlots;
}

}  // namespace

Candidate::Candidate(const Ledger& ledger, const Catalog& catalog, const Pod& pod,
                     bool needs_ready_kubelet)
    : ledger_(&ledger),
      pod_(&pod),
      needs_ready_kubelet_(needs_ready_kubelet),
      filter_(ledger, catalog, pod) {
  const Request& request = pod.request;
  if (!pod.traits->device_claims.empty()) claims_.emplace(ledger, catalog, pod);
  if (claims_ ? !request.gpu.is_none() && request.pool != kClaimPool
              : GpuPlanner::is_needed_for(request)) {
    planner_.emplace(ledger, request);
  }
}

tl::expected<Decision, Obstacle> Candidate::with_claims(NodeId node, const NodeState& state,
                                                        const ClaimPlanner::Wishes& wishes) const {
  ClaimPlanner::Wishes of_claims = wishes;
  if (planner_) of_claims.favourites = {};
  auto plan = claims_->plan(node, state, of_claims);
  if (!plan) return tl::unexpected(plan.error());
  Slices gpus;
  if (planner_) {
    const auto beside = planner_->plan(node, less_gpus(state, plan->gpus), wishes.favourites);
    // If the claims took GPUs that its containers need, those choose first.
    const auto own = beside ? beside : planner_->plan(node, state, wishes.favourites);
    if (!own) return tl::unexpected(Obstacle::kDevice);
    gpus = *own;
    if (!beside) plan = claims_->plan(node, less_gpus(state, gpus), of_claims);
    if (!plan) return tl::unexpected(plan.error());
  }
  gpus.insert(gpus.end(), plan->gpus.begin(), plan->gpus.end());
  return Decision{node, std::move(gpus), {}, std::move(plan->allocations), plan->gpus.size()};
}

std::optional<std::int64_t> Candidate::preference(NodeId node, const Variant* variant) const {
  if (filter_.obstacle(node) || is_kept_off_by_kubelet(node)) return std::nullopt;
  const NodeState& state = ledger_->state(node);
  if (claims_ ? !with_claims(node, state, {.variant = variant})
              : planner_ && !planner_->plan(node, state)) {
    return std::nullopt;
  }
  return filter_.preference(node);
}

bool Candidate::is_kept_off_by_kubelet(NodeId node) const {
  return needs_ready_kubelet_ &&
         kubelet_shortfall(*ledger_, node, ledger_->node(node).gpu_resources,
                           pod_->traits->resources);
}

bool Candidate::has_gpus(NodeId node, const NodeState& state, const Shape& shape) const {
  return gpus_fit(state, shape) && (!planner_ || planner_->plan(node, state));
}

std::optional<Obstacle> Candidate::lack_of_gpus(NodeId id, const Shape& shape) const {
  const NodeState& empty = ledger_->empty_state(id);
  if (!has_gpus(id, ledger_->state(id), shape)) {
    return has_gpus(id, empty, shape) ? Obstacle::kGpu : Obstacle::kNoSuchGpu;
  }
  if (!claims_) return std::nullopt;
  const auto plan = with_claims(id, ledger_->state(id), {});
  if (plan) return std::nullopt;
  if (plan.error() != Obstacle::kDevice) return plan.error();
  return with_claims(id, empty, {.is_idle = true}) ? Obstacle::kDevice : Obstacle::kNoSuchDevice;
}

std::optional<Obstacle> Candidate::obstacle(NodeId id, const Shape& shape) const {
  const NodeState& state = ledger_->state(id);
  if (!shape.tolerates(state.taints)) return Obstacle::kTaint;
  if (!selects_node(*pod_->traits->affinity, ledger_->node(id))) return Obstacle::kNodeAffinity;
  if (const auto lack = lack_of_gpus(id, shape)) return lack;
  if (state.free_cpu < shape.cpu) return Obstacle::kCpu;
  if (state.free_memory < shape.memory) return Obstacle::kMemory;
  if (state.free_pod_slots == 0) return why_no_slot(*ledger_, id);
  if (is_kept_off_by_kubelet(id)) return Obstacle::kKubelet;
  return filter_.obstacle(id);
}

std::vector<Obstacle> Candidate::obstacles(NodeId id, const Shape& shape) const {
  const NodeState& state = ledger_->state(id);
  std::vector<Obstacle> all = filter_.obstacles(id);
  if (!shape.tolerates(state.taints)) all.push_back(Obstacle::kTaint);
  if (const auto lack = lack_of_gpus(id, shape)) {
    // The kubelet's count of GPUs is then short too, which is no further obstacle.
    const std::string* lacking = lacking_resource(*ledger_, id, *pod_->traits);
    const auto is_of_gpus = [lacking](const ResourceUse& use) {
      return &use.name == lacking && use.only_where_listed;
    };
    if (std::ranges::any_of(pod_->traits->resources, is_of_gpus)) {
      std::erase(all, Obstacle::kResource);
    }
    all.push_back(*lack);
  }
  if (state.free_cpu < shape.cpu) all.push_back(Obstacle::kCpu);
  if (state.free_memory < shape.memory) all.push_back(Obstacle::kMemory);
  if (state.free_pod_slots == 0) all.push_back(why_no_slot(*ledger_, id));
  return all;
}

void Candidate::count_nodes(const Shape& shape, Refusal& refusal) const {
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

std::optional<Decision> Candidate::decision_with_claims(NodeId node, GpuSet favourites,
                                                        const Variant* variant) const {
  const NodeState& state = ledger_->state(node);
  auto decision = with_claims(node, state, {favourites, variant, false, true});
  // In that order the search ran out of steps.
  if (!decision) decision = with_claims(node, state, {{}, variant, false, true});
  if (!decision) return std::nullopt;
  decision->volumes = *filter_.volumes().plan(ledger_->node(node));
  return std::move(*decision);
}

std::optional<Decision> Candidate::decision(Placement placement, const Shape& shape,
                                            const Variant* variant) const {
  const NodeId node = placement.node;
  const GpuSet gpus = well_connected(*ledger_, node, shape, placement.gpus);
  if (claims_) return decision_with_claims(node, gpus, variant);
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

std::optional<Decision> Candidate::decision_favouring(Placement placement, const Shape& shape,
                                                      GpuSet favourites) const {
  const NodeId node = placement.node;
  std::optional<Decision> result = decision(placement, shape);
  if (!result || favourites.includes(gpus_of(result->gpus)) || favourites.empty()) return result;
  if (claims_) return decision_with_claims(node, favourites, nullptr);
  auto favoured = GpuPlanner(*ledger_, pod_->request).plan(node, ledger_->state(node), favourites);
  if (favoured) result->gpus = std::move(*favoured);
  return result;
}

}  // namespace kerf
