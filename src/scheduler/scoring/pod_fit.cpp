#include "scheduler/scoring/pod_fit.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/containers.h"
#include "scheduler/filters/kubelet_counts.h"
#include "scheduler/filters/node_rules.h"

namespace kerf {
namespace {

NodeState less_gpus(NodeState state, const GpuAllocations& gpus) {
  state.take({.pod = Booking::kUnknownPods, .gpus = gpus});
  return state;
}

FilterFailure why_no_slot(const Ledger& ledger, NodeId node) {
  return ledger.overbooking(node).exceeds_cpu_or_memory() ? FilterFailure::kOverbooked
                                                          : FilterFailure::kPodSlots;
}

}  // namespace

PodFit::PodFit(ClusterIndex& index, const Pod& pod, bool needs_ready_kubelet)
    : ledger_(&index.ledger()),
      pod_(&pod),
      needs_ready_kubelet_(needs_ready_kubelet),
      filter_(index, pod) {
  ledger_->work().add(5);
  const Request& request = pod.request;
  if (!pod.constraints->resource_claims.empty()) {
    claims_.emplace(*ledger_, index.object_store(), pod);
  }
  if (claims_ ? !request.gpu.is_none() && !request.pool.is_claims()
              : GpuFit::is_needed_for(request)) {
    gpu_fit_.emplace(*ledger_, request);
  }
}

tl::expected<Decision, FilterFailure> PodFit::with_claims(
    NodeId node, const NodeState& state, const ClaimAllocator::Options& options) const {
  ClaimAllocator::Options claim_options = options;
  if (gpu_fit_) claim_options.preferred_gpus = {};
  auto plan = claims_->plan(node, state, claim_options);
  if (!plan) return tl::unexpected(plan.error());
  GpuAllocations gpus;
  if (gpu_fit_) {
    const auto beside = gpu_fit_->plan(node, less_gpus(state, plan->gpus), options.preferred_gpus,
                                       options.is_final);
    // If the claims took GPUs that the containers need, the containers choose first.
    const auto own =
        beside ? beside : gpu_fit_->plan(node, state, options.preferred_gpus, options.is_final);
    if (!own) return tl::unexpected(FilterFailure::kDevice);
    gpus = *own;
    if (!beside) plan = claims_->plan(node, less_gpus(state, gpus), claim_options);
    if (!plan) return tl::unexpected(plan.error());
  }
  append(gpus, plan->gpus);
  return Decision{node, std::move(gpus), {}, std::move(plan->allocations), plan->gpus.size()};
}

std::optional<FilterFailure> PodFit::failure_despite_room(NodeId node,
                                                          const Variant* variant) const {
  ledger_->work().add(2);
  if (const auto failure = filter_.filter_failure(node)) return failure;
  if (is_kept_off_by_kubelet(node)) return FilterFailure::kKubelet;
  const NodeState& state = ledger_->state(node);
  if (claims_) {
    const auto plan = with_claims(node, state, {.variant = variant});
    return plan ? std::nullopt : std::optional(plan.error());
  }
  return gpu_fit_ && !gpu_fit_->plan(node, state) ? std::optional(FilterFailure::kGpu)
                                                  : std::nullopt;
}

bool PodFit::is_kept_off_by_kubelet(NodeId node) const {
  return needs_ready_kubelet_ &&
         kubelet_shortfall(*ledger_, node, ledger_->node(node).gpu_resources,
                           pod_->constraints->resources);
}

bool PodFit::has_gpus(NodeId node, const NodeState& state, const Shape& shape) const {
  return gpus_fit(state, shape) && (!gpu_fit_ || gpu_fit_->plan(node, state));
}

std::optional<FilterFailure> PodFit::lack_of_gpus(NodeId id, const Shape& shape) const {
  const NodeState& empty = ledger_->empty_state(id);
  if (!has_gpus(id, ledger_->state(id), shape)) {
    return has_gpus(id, empty, shape) ? FilterFailure::kGpu : FilterFailure::kNoSuchGpu;
  }
  if (!claims_) return std::nullopt;
  const auto plan = with_claims(id, ledger_->state(id), {});
  if (plan) return std::nullopt;
  if (plan.error() != FilterFailure::kDevice) return plan.error();
  return with_claims(id, empty, {.is_idle = true}) ? FilterFailure::kDevice
                                                   : FilterFailure::kNoSuchDevice;
}

std::optional<FilterFailure> PodFit::filter_failure(NodeId id, const Shape& shape) const {
  const NodeState& state = ledger_->state(id);
  if (!shape.tolerates(state.taints)) return FilterFailure::kTaint;
  if (!selects_node(*pod_->constraints->affinity, ledger_->node(id))) {
    return FilterFailure::kNodeAffinity;
  }
  if (const auto lack = lack_of_gpus(id, shape)) return lack;
  if (state.free_cpu < shape.cpu) return FilterFailure::kCpu;
  if (state.free_memory < shape.memory) return FilterFailure::kMemory;
  if (state.free_pod_slots == 0) return why_no_slot(*ledger_, id);
  if (is_kept_off_by_kubelet(id)) return FilterFailure::kKubelet;
  return filter_.filter_failure(id);
}

std::vector<FilterFailure> PodFit::filter_failures(NodeId id, const Shape& shape) const {
  const NodeState& state = ledger_->state(id);
  std::vector<FilterFailure> all = filter_.filter_failures(id);
  if (!shape.tolerates(state.taints)) all.push_back(FilterFailure::kTaint);
  if (const auto lack = lack_of_gpus(id, shape)) {
    // The count of the GPU resource is then short too, which is not a second failure.
    const std::string* lacking = lacking_resource(*ledger_, id, *pod_->constraints);
    const auto is_of_gpus = [lacking](const ResourceUse& use) {
      return &use.name == lacking && use.only_where_listed;
    };
    if (std::ranges::any_of(pod_->constraints->resources, is_of_gpus)) {
      std::erase(all, FilterFailure::kResource);
    }
    all.push_back(*lack);
  }
  if (state.free_cpu < shape.cpu) all.push_back(FilterFailure::kCpu);
  if (state.free_memory < shape.memory) all.push_back(FilterFailure::kMemory);
  if (state.free_pod_slots == 0) all.push_back(why_no_slot(*ledger_, id));
  return all;
}

void PodFit::count_nodes(const Shape& shape, Refusal& refusal) const {
  ledger_->for_each_node([&](NodeId node) {
    const auto found = filter_failure(node, shape);
    ledger_->work().add(1);
    // Only a bounded search that was cut short can have missed a node.
    if (!found) return;
    ++refusal.nodes[*found];
    if (found != FilterFailure::kResource) return;
    const std::string& name = *lacking_resource(*ledger_, node, *pod_->constraints);
    const bool is_the_only_one = refusal.resource.empty() || refusal.resource == name;
    refusal.resource = is_the_only_one ? name : "other resources";
  });
}

std::optional<Decision> PodFit::decision_with_claims(NodeId node, GpuSet preferred_gpus,
                                                     const Variant* variant) const {
  const NodeState& state = ledger_->state(node);
  auto decision = with_claims(node, state, {preferred_gpus, variant, false, true});
  // With the preferred GPUs first, the search ran out of steps.
  if (!decision) decision = with_claims(node, state, {{}, variant, false, true});
  if (!decision) return std::nullopt;
  decision->volumes = *filter_.volumes().plan(node);
  return std::move(*decision);
}

std::optional<Decision> PodFit::decision(Placement placement, const Shape& shape,
                                         const Variant* variant) const {
  const NodeId node = placement.node;
  const GpuSet gpus = well_connected(*ledger_, node, shape, placement.gpus);
  if (claims_) return decision_with_claims(node, gpus, variant);
  const NodeState& state = ledger_->state(node);
  Decision decision{node, {}, *filter_.volumes().plan(node)};
  if (!gpu_fit_) {
    decision.gpus = allocations_of(state, shape, gpus);
  } else if (auto preferred = gpu_fit_->plan(node, state, gpus, true)) {
    decision.gpus = std::move(*preferred);
  } else {
    // The search with preferred GPUs ran out of steps.
    decision.gpus = *gpu_fit_->plan(node, state, {}, true);
  }
  return decision;
}

std::optional<Decision> PodFit::decision_preferring(Placement placement, const Shape& shape,
                                                    GpuSet preferred_gpus) const {
  const NodeId node = placement.node;
  std::optional<Decision> result = decision(placement, shape);
  if (!result || preferred_gpus.includes(gpus_of(result->gpus)) || preferred_gpus.empty()) {
    return result;
  }
  if (claims_) return decision_with_claims(node, preferred_gpus, nullptr);
  auto preferred = GpuFit(*ledger_, pod_->request).plan(node, ledger_->state(node), preferred_gpus);
  if (preferred) result->gpus = std::move(*preferred);
  return result;
}

}  // namespace kerf
