#include "scheduler/scoring/placer.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/containers.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/index/pod_selection.h"
#include "scheduler/scoring/node_search.h"

namespace kerf {
namespace {

// The work that a quick attempt may spend in vain, and how much of it a domain without room costs.
constexpr std::int64_t kQuickPatience = 2000;
constexpr std::int64_t kFailedDomain = 50;

// Whether the pod selects nodes, and all that is free on those is less than it requests.
bool selects_only_full_nodes(const Ledger& ledger, const Pod& pod, const Shape& shape) {
  const Affinity& affinity = *pod.constraints->affinity;
  if (!selects_nodes(affinity)) return false;
  const std::vector<Rank> selected = ledger.nodes().selected_by(affinity).ranks();
  ledger.work().add(selected.size() / 4);
  ResourceTotals wanted = ResourceTotals::of(pod.request);
  if (pod.request.pool.is_mig_profile()) wanted.gpu = shape.gpu.total();
  ResourceTotals free;
  for (const Rank rank : selected) {
    const NodeState& node = ledger.state(ledger.nodes().in_order()[rank]);
    free.add({{}, node.free_cpu, node.free_memory});
    for (const GpuState& gpu : node.gpus) {
      free.gpu += shape.accepts(gpu.model) ? gpu.free : MilliGpu();
    }
    if (free.covers(wanted)) return false;
  }
  return true;
}

}  // namespace

void Placer::begin_attempt(bool is_quick) {
  is_quick_ = is_quick;
  patience_ = is_quick ? kQuickPatience : std::numeric_limits<std::int64_t>::max();
  failure_scope_ = FailureScope::kSameResources;
}

NodeSearch Placer::search_for(const PodFit& pod_fit, const NodeSet* among) {
  return {{&cluster_, &index_, &rejections_, &patience_, ignores_preferences_}, pod_fit, among};
}

void Placer::note_constrained(const PodFit& pod_fit, bool by_other_filters) {
  if (by_other_filters || pod_fit.filter().narrows_individually()) {
    narrow_failure_scope(FailureScope::kThisJob);
  } else if (depends_on_other_pods(*pod_fit.pod().constraints)) {
    narrow_failure_scope(FailureScope::kSameAffinity);
  }
}

tl::expected<Decision, Refusal> Placer::place(const Pod& pod) {
  const auto refuse_it_alone = [this](Reason reason, std::string message) {
    narrow_failure_scope(FailureScope::kThisJob);
    return tl::unexpected(Refusal::of(reason, std::move(message)));
  };
  if (pod.hold) return refuse_it_alone(pod.hold->reason, pod.hold->message);
  const PodFit pod_fit(cluster_, pod, needs_ready_kubelets_);
  if (const auto& problem = pod_fit.filter().volumes().problem()) {
    return refuse_it_alone(Reason::kVolumeNotReady, *problem);
  }

  if (const auto node =
          pod.nominated_node.empty() ? std::nullopt : ledger_->find_node(pod.nominated_node)) {
    const Shape& shape = index_.shape_of(pod.request);
    if (!pod_fit.filter_failure(*node, shape)) {
      auto decision = pod_fit.decision({*node, index_.score(*node, shape).gpus}, shape);
      if (decision) return std::move(*decision);
    }
  }

  NodeSearch search = search_for(pod_fit, nullptr);
  for (const PodFit::Variant& variant : pod_fit.variants()) {
    const auto found = search.run(&variant);
    if (!found) continue;
    if (auto decision = pod_fit.decision(found->placement, *found->shape, &variant)) {
      return std::move(*decision);
    }
    break;
  }
  if (const auto found = search.run(nullptr)) {
    if (auto decision = pod_fit.decision(found->placement, *found->shape)) {
      return std::move(*decision);
    }
    return refuse_it_alone(Reason::kConstrained,
                           "Kerf gave up the search for devices for its claims. Simplify them.");
  }

  Refusal refusal{index_.why_refused(pod.request)};
  if (refusal.reason == Reason::kConstrained) {
    note_constrained(pod_fit, search.has_rejected_a_node());
    if (!pod.constraints->resource_claims.empty()) {
      refusal.message =
          "No node that the pod may use has both room for it and devices for its claims.";
    }
  }
  if (kind_of(refusal.reason) == ReasonKind::kFragmented && !is_quick_ &&
      selects_only_full_nodes(*ledger_, pod, index_.shape_of(pod.request))) {
    refusal = Refusal::of(pod.request.gpu.is_none() ? Reason::kHostFull : Reason::kGpuFull,
                          "The nodes that its nodeSelector or node affinity allows have too little "
                          "free in all, whatever is free on other nodes.");
  }
  if (count_nodes_ && !is_quick_) pod_fit.count_nodes(index_.shape_of(pod.request), refusal);
  return tl::unexpected(std::move(refusal));
}

std::optional<Decision> Placer::place_among(const Pod& pod, const NodeSet& nodes) {
  const PodFit pod_fit(cluster_, pod, needs_ready_kubelets_);
  if (pod.hold || pod_fit.filter().volumes().problem()) {
    narrow_failure_scope(FailureScope::kThisJob);
    return std::nullopt;
  }
  NodeSearch search = search_for(pod_fit, &nodes);
  const auto found = search.run(nullptr);
  auto decision = found ? pod_fit.decision(found->placement, *found->shape) : std::nullopt;
  if (decision) return decision;
  patience_ -= kFailedDomain;
  if (index_.best(pod.request, {&nodes})) {
    note_constrained(pod_fit, found || search.has_rejected_a_node());
  }
  return std::nullopt;
}

std::vector<std::pair<NodeId, std::vector<FilterFailure>>> Placer::filter_failures_for(
    const Pod& pod) {
  const PodFit pod_fit(cluster_, pod, needs_ready_kubelets_);
  const Shape shape = ledger_->shape_of(pod.request);
  std::vector<std::pair<NodeId, std::vector<FilterFailure>>> all;
  if (pod_fit.filter().volumes().problem()) return all;
  for (const NodeId node : ledger_->nodes().in_order()) {
    all.emplace_back(node, pod_fit.filter_failures(node, shape));
  }
  return all;
}

std::optional<Decision> Placer::place_on(const Pod& pod, NodeId node, GpuSet preferred_gpus) {
  using enum FilterFailure;
  const Shape& shape = index_.shape_of(pod.request);
  if (pod.hold || !fits(ledger_->state(node), shape)) return std::nullopt;
  const PodFit pod_fit(cluster_, pod, needs_ready_kubelets_);
  const auto failure =
      pod_fit.filter().volumes().problem() ? kNoVolume : pod_fit.filter_failure(node, shape);
  auto decision = failure ? std::nullopt
                          : pod_fit.decision_preferring({node, index_.score(node, shape).gpus},
                                                        shape, preferred_gpus);
  if (!decision) {
    note_constrained(pod_fit, !contains(std::array{kSpread, kPodAffinity, kPodAntiAffinity,
                                                   kExistingPodsAntiAffinity},
                                        failure));
  }
  return decision;
}

}  // namespace kerf
