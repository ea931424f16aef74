#include "scheduler/scoring/placer.h"

#include "scheduler/scoring/pod_fit.h"

namespace kerf {

std::optional<Decision> Placer::place_by_variants(const PodFit& pod_fit) {
  for (const PodFit::Variant& variant : pod_fit.variants()) {
    const Filter filter{[&](NodeId node) { return pod_fit.preference(node, &variant); },
                        pod_fit.filter().highest_preference()};
    if (const auto found = index_.find(variant.request, &filter)) {
      return pod_fit.decision(found->placement, *found->shape, &variant);
    }
  }
  return std::nullopt;
}

tl::expected<Decision, Refusal> Placer::place(const Pod& pod) {
  if (pod.hold) return tl::unexpected(Refusal::of(pod.hold->reason, pod.hold->message));
  const PodFit pod_fit(*ledger_, *object_store_, pod, needs_ready_kubelets_);
  if (const auto& problem = pod_fit.filter().volumes().problem()) {
    return tl::unexpected(Refusal::of(Reason::kVolumeNotReady, *problem));
  }
  if (const auto node =
          pod.nominated_node.empty() ? std::nullopt : ledger_->find_node(pod.nominated_node)) {
    const Shape& shape = index_.shape_of(pod.request);
    if (!pod_fit.filter_failure(*node, shape)) {
      auto decision = pod_fit.decision({*node, index_.score(*node, shape).gpus}, shape);
      if (decision) return std::move(*decision);
    }
  }

  if (auto decision = place_by_variants(pod_fit)) return std::move(*decision);
  const Filter filter{[&pod_fit](NodeId node) { return pod_fit.preference(node); },
                      pod_fit.filter().highest_preference()};
  const auto found = index_.find(pod.request, &filter);
  if (found) {
    if (auto decision = pod_fit.decision(found->placement, *found->shape)) {
      return std::move(*decision);
    }
    return tl::unexpected(
        Refusal::of(Reason::kConstrained,
                    "Kerf gave up the search for devices for its claims. Simplify them."));
  }
  Refusal refusal{found.error()};
  if (refusal.reason == Reason::kConstrained && !pod.constraints->resource_claims.empty()) {
    refusal.message =
        "No node that the pod may use has both room for it and devices for its claims.";
  }
  if (count_nodes_) pod_fit.count_nodes(index_.shape_of(pod.request), refusal);
  return tl::unexpected(std::move(refusal));
}

std::optional<Decision> Placer::place_among(const Pod& pod, Shortlist& list) {
  if (pod.hold) return std::nullopt;
  const PodFit pod_fit(*ledger_, *object_store_, pod, needs_ready_kubelets_);
  if (pod_fit.filter().volumes().problem()) return std::nullopt;
  const Shape& shape = index_.shape_of(pod.request);
  const auto add = [&](std::ptrdiff_t earliness) {
    const NodeId node = list.nodes_[static_cast<std::size_t>(-earliness)];
    if (!fits(ledger_->state(node), shape)) return;
    list.best_first_.push(
        {index_.score(node, shape).score, pod_fit.filter().preference(node), earliness});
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
  while (!list.best_first_.empty()) {
    const Shortlist::Entry best = list.best_first_.top();
    const NodeId node = list.nodes_[static_cast<std::size_t>(-best.earliness)];
    const bool has_room = fits(ledger_->state(node), shape);
    const NodeScore node_score = has_room ? index_.score(node, shape) : NodeScore();
    if (!has_room || node_score.score != best.score) {
      list.best_first_.pop();
      add(best.earliness);
      continue;
    }
    if (!pod_fit.filter_failure(node, shape)) {
      decision = pod_fit.decision({node, node_score.gpus}, shape);
    }
    if (decision) break;
    list.best_first_.pop();
    ruled_out.push_back(best);
  }
  for (const Shortlist::Entry& entry : ruled_out) list.best_first_.push(entry);
  return decision;
}

std::vector<std::pair<NodeId, std::vector<FilterFailure>>> Placer::filter_failures_for(
    const Pod& pod) {
  const PodFit pod_fit(*ledger_, *object_store_, pod, needs_ready_kubelets_);
  const Shape shape = ledger_->shape_of(pod.request);
  std::vector<std::pair<NodeId, std::vector<FilterFailure>>> all;
  if (pod_fit.filter().volumes().problem()) return all;
  for (const NodeId node : index_.nodes()) {
    all.emplace_back(node, pod_fit.filter_failures(node, shape));
  }
  return all;
}

std::optional<Decision> Placer::place_on(const Pod& pod, NodeId node, GpuSet preferred_gpus) {
  const Shape& shape = index_.shape_of(pod.request);
  if (pod.hold || !fits(ledger_->state(node), shape)) return std::nullopt;
  const PodFit pod_fit(*ledger_, *object_store_, pod, needs_ready_kubelets_);
  if (pod_fit.filter().volumes().problem() || pod_fit.filter_failure(node, shape)) {
    return std::nullopt;
  }
  return pod_fit.decision_preferring({node, index_.score(node, shape).gpus}, shape, preferred_gpus);
}

}  // namespace kerf
