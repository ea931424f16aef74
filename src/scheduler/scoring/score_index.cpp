#include "scheduler/scoring/score_index.h"

#include <tuple>

#include "scheduler/scoring/diagnosis.h"
#include "scheduler/scoring/node_classes.h"
#include "scheduler/scoring/ranking_cache.h"

namespace kerf {

struct ScoreIndex::LayoutCache {
  explicit LayoutCache(const Ledger& ledger)
      : version(ledger.layout_version()),
        nodes(ledger.nodes_in_order()),
        classes(ledger, nodes),
        diagnosis(ledger, nodes) {}

  std::uint64_t version;
  std::vector<NodeId> nodes;  // Indexed by Rank.
  NodeClasses classes;
  Diagnosis diagnosis;
};

struct ScoreIndex::EpochCache {
  EpochCache(const Ledger& ledger, const WorkloadMix& mix, std::span<const NodeId> nodes,
             std::size_t cache_bytes)
      : epoch(Epoch::of(ledger, mix, nodes)), rankings(ledger, cache_bytes) {}

  Epoch epoch;
  RankingCache rankings;
};

ScoreIndex::ScoreIndex(Ledger& ledger, std::unique_ptr<ScoringPolicy> policy,
                       std::size_t cache_bytes)
    : ledger_(&ledger), policy_(std::move(policy)), cache_bytes_(cache_bytes) {}

ScoreIndex::~ScoreIndex() = default;

void ScoreIndex::set_mix(WorkloadMix mix) {
  cache_.reset();
  mix_ = std::move(mix);
}

void ScoreIndex::set_turnover(double turnover) {
  cache_.reset();
  turnover_ = turnover;
}

tl::expected<ScoreIndex::Found, Reason> ScoreIndex::find(const Request& request,
                                                         const Filter* filter) {
  follow_ledger();
  Ranking& ranking = cache_->rankings.of(request);
  const Shape& shape = ranking.shape();
  Ranking::Best best = ranking.best(layout_->classes, *policy_, cache_->epoch);
  if (!best.node) {
    return tl::unexpected(
        layout_->diagnosis.why_refused(shape, layout_->classes.free_totals(), best.gpus_stranded));
  }
  if (filter != nullptr &&
      filter->preference(layout_->nodes[*best.node]) != filter->highest_preference) {
    best.node = best_that_passes(ranking, *filter);
    if (!best.node) return tl::unexpected(Reason::kConstrained);
  }
  return Found{decide(layout_->nodes[*best.node], ranking, filter), &shape};
}

bool ScoreIndex::fits_anywhere(const Request& request) {
  follow_ledger();
  return cache_->rankings.of(request)
      .best(layout_->classes, *policy_, cache_->epoch)
      .node.has_value();
}

const Shape& ScoreIndex::shape_of(const Request& request) {
  follow_ledger();
  return cache_->rankings.of(request).shape();
}

// A class has its GPUs sorted, so their real positions have to come from the node's own state.
NodeScore ScoreIndex::score(NodeId node, const Shape& shape) const {
  return policy_->score(ledger_->state(node), shape, cache_->epoch);
}

std::span<const NodeId> ScoreIndex::nodes() {
  follow_ledger();
  return layout_->nodes;
}

std::optional<Rank> ScoreIndex::best_that_passes(const Ranking& ranking,
                                                 const Filter& filter) const {
  std::optional<Rank> best;
  std::int64_t best_score = 0;
  std::int64_t best_preference = 0;
  for (const auto& [score, id] : ranking.best_first(layout_->classes)) {
    if (best && score < best_score) break;
    for (const Rank rank : layout_->classes.members(id)) {
      if (best && best_preference == filter.highest_preference && rank > *best) break;
      const auto preference = filter.preference(layout_->nodes[rank]);
      if (preference && (!best || std::tie(*preference, *best) > std::tie(best_preference, rank))) {
        best = rank;
        best_score = score;
        best_preference = *preference;
      }
    }
  }
  return best;
}

Placement ScoreIndex::decide(NodeId best, const Ranking& ranking, const Filter* filter) {
  const Placement by_score{best, score(best, ranking.shape()).gpus};
  const auto all = [this, &ranking] {
    std::vector<NodeId> nodes;
    for (const Rank rank : ranking.all(layout_->classes)) nodes.push_back(layout_->nodes[rank]);
    return nodes;
  };
  const Placement decided = policy_->decide(by_score, all, ranking.shape(), cache_->epoch);
  const auto is_worse = [&](NodeId node) {
    return filter->preference(node) != filter->preference(best);
  };
  if (filter == nullptr || decided.node == best || !is_worse(decided.node)) return decided;

  // The policy chose a node that the filter rejects or prefers less. It is asked again without such
  // nodes.
  std::vector<NodeId> allowed = all();
  std::erase_if(allowed, is_worse);
  Epoch narrowed = cache_->epoch;
  narrowed.nodes = allowed;
  return policy_->decide(by_score, [&allowed] { return allowed; }, ranking.shape(), narrowed);
}

void ScoreIndex::follow_ledger() {
  ledger_->take_changed_nodes(changed_nodes_);
  if (layout_ && layout_->version == ledger_->layout_version()) {
    for (const NodeId node : changed_nodes_) layout_->classes.update(node, ledger_->state(node));
  } else {
    cache_.reset();
    layout_.reset();
    layout_ = std::make_unique<LayoutCache>(*ledger_);
  }
  if (cache_) return;
  cache_ = std::make_unique<EpochCache>(*ledger_, mix_, layout_->nodes, cache_bytes_);
  cache_->epoch.turnover = turnover_;
  policy_->prepare(cache_->epoch);
}

}  // namespace kerf
