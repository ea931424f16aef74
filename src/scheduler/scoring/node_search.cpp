#include "scheduler/scoring/node_search.h"

#include <span>

#include "scheduler/scoring/preferences.h"

namespace kerf {

NodeSearch::NodeSearch(Dependencies deps, const PodFit& pod_fit, const NodeSet* among)
    : deps_(deps), pod_fit_(&pod_fit), among_(among), candidates_(pod_fit.filter().candidates()) {
  if (candidates_ && among != nullptr) *candidates_ &= *among;
}

std::optional<ScoreIndex::Found> NodeSearch::run(const PodFit::Variant* variant) {
  variant_ = variant;
  request_ = variant != nullptr ? &variant->request : &pod_fit_->pod().request;
  rejections_.reset();
  has_trusted_the_cache_ = false;
  auto found = search_by_tiers();
  if (found || !has_trusted_the_cache_ || *deps_.patience <= 0) return found;
  rejections_->nodes = deps_.cluster->nodes().none();
  return search_by_tiers();
}

std::optional<ScoreIndex::Found> NodeSearch::search_by_tiers() {
  const NodeSet* nodes = candidates_ ? &*candidates_ : among_;
  const NodeIndex& all = deps_.cluster->nodes();
  if (deps_.ignores_preferences || !Preferences::exist_for(all, pod_fit_->pod())) {
    return search_sparing_gpu_nodes(nodes);
  }
  std::optional<ScoreIndex::Found> found;
  if (!deps_.scores->best(*request_, {nodes})) return found;
  Preferences(*deps_.cluster, pod_fit_->pod())
      .for_each_tier(nodes != nullptr ? *nodes : all.all(), [&](const NodeSet& tier) {
        found = search_sparing_gpu_nodes(&tier);
        return found.has_value();
      });
  return found;
}

// A pod without GPUs would take CPU and memory that the pods with GPUs can get nowhere else.
std::optional<ScoreIndex::Found> NodeSearch::search_sparing_gpu_nodes(const NodeSet* nodes) {
  const NodeIndex& index = deps_.cluster->nodes();
  const NodeSet& without_gpus = index.without_gpus();
  if (request_->gpu.is_none() && !without_gpus.empty() && without_gpus != index.all()) {
    const NodeSet preferred = nodes != nullptr ? *nodes & without_gpus : without_gpus;
    if (auto found = search(&preferred)) return found;
  }
  return search(nodes);
}

std::optional<ScoreIndex::Found> NodeSearch::search(const NodeSet* nodes) {
  Filter filter{nodes};
  std::optional<NodeId> best = deps_.scores->best(*request_, filter);
  if (!best) return std::nullopt;
  filter.passes = [this](NodeId node) { return passes(node); };
  NodeSet not_rejected;
  if (!passes(*best)) {
    if (!rejections_) {
      rejections_ = deps_.rejections->of(pod_fit_->pod(), variant_ != nullptr
                                                              ? std::span(variant_->alternatives)
                                                              : std::span<const std::size_t>());
      has_trusted_the_cache_ = rejections_ && !rejections_->nodes.empty();
    }
    if (rejections_) {
      not_rejected =
          (nodes != nullptr ? *nodes : deps_.cluster->nodes().all()) - rejections_->nodes;
      filter.nodes = &not_rejected;
    }
    best = deps_.scores->best(*request_, filter);
    if (!best) return std::nullopt;
  }
  if (among_ == nullptr) return deps_.scores->decide(*best, *request_, filter);
  // Within a topology domain, every policy goes by its scores.
  const Shape& shape = deps_.scores->shape_of(*request_);
  return ScoreIndex::Found{{*best, deps_.scores->score(*best, shape).gpus}, &shape};
}

bool NodeSearch::passes(NodeId node) {
  if (*deps_.patience <= 0) {
    has_rejected_a_node_ = true;
    return false;
  }
  const WorkCounter& work = deps_.cluster->ledger().work();
  const std::uint64_t before = work.total();
  const std::optional<FilterFailure> failure = pod_fit_->failure_despite_room(node, variant_);
  if (!failure) return true;
  has_rejected_a_node_ = true;
  *deps_.patience -= static_cast<std::int64_t>(work.total() - before);
  if (rejections_ && RejectionCache::keeps(*failure)) {
    rejections_->nodes.insert(deps_.cluster->nodes().rank_of(node));
  }
  return false;
}

}  // namespace kerf
