#include "scheduler/scoring/score_index.h"

#include <tuple>

#include "scheduler/scoring/diagnosis.h"
#include "scheduler/scoring/node_classes.h"
#include "scheduler/scoring/ranking_cache.h"

namespace kerf {

struct Index::LayoutCache {
  explicit LayoutCache(const Ledger& ledger)
      : version(ledger.layout_version()),
        nodes(ledger.nodes_in_order()),
        classes(ledger, nodes),
        diagnosis(ledger, nodes) {}

  std::uint64_t version;
  std::vector<NodeId> nodes;  // By rank.
  NodeClasses classes;
  Diagnosis diagnosis;
};

struct Index::EpochCache {
  EpochCache(const Ledger& ledger, const Mix& mix, std::span<const NodeId> nodes,
             std::size_t cache_bytes)
      : epoch(Epoch::of(ledger, mix, nodes)), rankings(ledger, cache_bytes) {}

  Epoch epoch;
  RankingCache rankings;
};

Index::Index(Ledger& ledger, std::unique_ptr<Policy> policy, std::size_t cache_bytes)
    : ledger_(&ledger), policy_(std::move(policy)), cache_bytes_(cache_bytes) {}

Index::~Index() = default;

void Index::set_mix(Mix mix) {
  cache_.reset();
  mix_ = std::move(mix);
}

void Index::set_turnover(double turnover) {
  cache_.reset();
  turnover_ = turnover;
}

tl::expected<Index::Found, Reason> Index::find(const Request& request, const Sieve* sieve) {
  follow_ledger();
  Ranking& ranking = cache_->rankings.of(request);
  const Shape& shape = ranking.shape();
  Ranking::Best best = ranking.best(layout_->classes, *policy_, cache_->epoch);
  if (!best.node) {
    return tl::unexpected(
        layout_->diagnosis.why_refused(shape, layout_->classes.supply(), best.gpus_stranded));
  }
  if (sieve != nullptr &&
      sieve->preference(layout_->nodes[*best.node]) != sieve->highest_preference) {
    best.node = best_that_passes(ranking, *sieve);
    if (!best.node) return tl::unexpected(Reason::kConstrained);
  }
  return Found{decide(layout_->nodes[*best.node], ranking, sieve), &shape};
}

bool Index::fits_anywhere(const Request& request) {
  follow_ledger();
  return cache_->rankings.of(request)
      .best(layout_->classes, *policy_, cache_->epoch)
      .node.has_value();
}

const Shape& Index::shape_of(const Request& request) {
  follow_ledger();
  return cache_->rankings.of(request).shape();
}

// A class has its GPUs sorted, so their real positions have to come from the node.
Rating Index::rate(NodeId node, const Shape& shape) const {
  return policy_->rate(ledger_->state(node), shape, cache_->epoch);
}

std::span<const NodeId> Index::nodes() {
  follow_ledger();
  return layout_->nodes;
}

std::optional<Rank> Index::best_that_passes(const Ranking& ranking, const Sieve& sieve) const {
  std::optional<Rank> best;
  std::int64_t best_score = 0;
  std::int64_t best_preference = 0;
  for (const auto& [score, id] : ranking.by_merit(layout_->classes)) {
    if (best && score < best_score) break;
    for (const Rank rank : layout_->classes.members(id)) {
      if (best && best_preference == sieve.highest_preference && rank > *best) break;
      const auto preference = sieve.preference(layout_->nodes[rank]);
      if (preference && (!best || std::tie(*preference, *best) > std::tie(best_preference, rank))) {
        best = rank;
        best_score = score;
        best_preference = *preference;
      }
    }
  }
  return best;
}

Placement Index::decide(NodeId best, const Ranking& ranking, const Sieve* sieve) {
  const Placement by_score{best, rate(best, ranking.shape()).gpus};
  const auto all = [this, &ranking] {
    std::vector<NodeId> nodes;
    for (const Rank rank : ranking.all(layout_->classes)) nodes.push_back(layout_->nodes[rank]);
    return nodes;
  };
  const Placement decided = policy_->decide(by_score, all, ranking.shape(), cache_->epoch);
  const auto is_worse = [&](NodeId node) {
    return sieve->preference(node) != sieve->preference(best);
  };
  if (sieve == nullptr || decided.node == best || !is_worse(decided.node)) return decided;

  // The policy went its own way, to a node that the sieve minds. It is asked again without those.
  std::vector<NodeId> allowed = all();
  std::erase_if(allowed, is_worse);
  Epoch narrowed = cache_->epoch;
  narrowed.nodes = allowed;
  return policy_->decide(by_score, [&allowed] { return allowed; }, ranking.shape(), narrowed);
}

void Index::follow_ledger() {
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
