#include "scheduler/scoring/score_index.h"

#include <tuple>

#include "scheduler/scoring/diagnosis.h"
#include "scheduler/scoring/node_classes.h"
#include "scheduler/scoring/ranking_cache.h"

namespace kerf {

namespace {

// Scoring up to this many nodes one by one is quicker than looking for them in a Ranking.
constexpr std::size_t kFewNodes = 48;

}  // namespace

struct ScoreIndex::LayoutCache {
  explicit LayoutCache(const Ledger& ledger)
      : version(ledger.layout_version()),
        seen(ledger.changes().version()),
        nodes(ledger.nodes().in_order().begin(), ledger.nodes().in_order().end()),
        classes(ledger, nodes),
        diagnosis(ledger, nodes) {}

  std::uint64_t version;
  ChangeLog<NodeId>::Version seen;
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

ScoreIndex::ScoreIndex(const Ledger& ledger, std::unique_ptr<ScoringPolicy> policy,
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

std::optional<NodeId> ScoreIndex::best(const Request& request, const Filter& filter) {
  follow_ledger();
  if (filter.nodes != nullptr && filter.nodes->has_at_most(kFewNodes)) {
    return best_of_few(request, filter);
  }
  Ranking& ranking = cache_->rankings.of(request);
  std::optional<Rank> best = ranking.best(layout_->classes, *policy_, cache_->epoch).node;
  if (best && (filter.passes || (filter.nodes != nullptr && !filter.nodes->contains(*best)))) {
    const auto passes = [&](Rank rank) {
      return !filter.passes || filter.passes(layout_->nodes[rank]);
    };
    best = ranking.best_among(layout_->classes, filter.nodes, passes, ledger_->work());
  }
  return best ? std::optional(layout_->nodes[*best]) : std::nullopt;
}

std::optional<NodeId> ScoreIndex::best_of_few(const Request& request, const Filter& filter) {
  const Shape& shape = shape_of(request);
  // Each entry is a negated score and a rank.
  absl::InlinedVector<std::pair<std::int64_t, Rank>, kFewNodes> scored;
  std::optional<ClassId> last_class;
  for (const Rank rank : filter.nodes->ranks()) {
    const NodeId node = layout_->nodes[rank];
    if (!fits(ledger_->state(node), shape)) continue;
    ledger_->work().add(1);
    const ClassId id = layout_->classes.class_of(node);
    const bool is_like_the_last = std::exchange(last_class, id) == id;
    scored.emplace_back(is_like_the_last ? scored.back().first : -score(node, shape).score, rank);
  }
  std::ranges::sort(scored);
  for (const auto& [negated_score, rank] : scored) {
    if (!filter.passes || filter.passes(layout_->nodes[rank])) return layout_->nodes[rank];
  }
  return std::nullopt;
}

ScoreIndex::Found ScoreIndex::decide(NodeId best, const Request& request, const Filter& filter) {
  const Shape& shape = shape_of(request);
  const Placement by_score{best, score(best, shape).gpus};
  const auto all = [this, &request] {
    Ranking& ranking = cache_->rankings.of(request);
    ranking.best(layout_->classes, *policy_, cache_->epoch);
    std::vector<NodeId> nodes;
    for (const Rank rank : ranking.all(layout_->classes)) nodes.push_back(layout_->nodes[rank]);
    return nodes;
  };
  const auto is_ruled_out = [&](NodeId node) {
    return node != best &&
           ((filter.nodes != nullptr && !filter.nodes->contains(ledger_->nodes().rank_of(node))) ||
            (filter.passes && !filter.passes(node)));
  };
  const Placement decided = policy_->decide(by_score, all, shape, cache_->epoch);
  if (!is_ruled_out(decided.node)) return {decided, &shape};

  // The policy chose a node that the filter rejects. It is asked again without such nodes.
  std::vector<NodeId> allowed = all();
  std::erase_if(allowed, is_ruled_out);
  Epoch narrowed = cache_->epoch;
  narrowed.nodes = allowed;
  return {policy_->decide(by_score, [&allowed] { return allowed; }, shape, narrowed), &shape};
}

Reason ScoreIndex::why_refused(const Request& request) {
  follow_ledger();
  Ranking& ranking = cache_->rankings.of(request);
  const Ranking::Best best = ranking.best(layout_->classes, *policy_, cache_->epoch);
  if (best.node) return Reason::kConstrained;
  return layout_->diagnosis.why_refused(ranking.shape(), layout_->classes.free_totals(),
                                        best.gpus_stranded);
}

bool ScoreIndex::fits_anywhere(const Request& request) {
  follow_ledger();
  const Shape& shape = shape_of(request);
  const NodeClasses& classes = layout_->classes;
  const std::span<const ClassId> ids =
      shape.gpu.is_none() ? classes.all() : classes.with_free_gpu();
  const auto found =
      std::ranges::find_if(ids, [&](ClassId id) { return fits(classes.state(id), shape); });
  ledger_->work().add(static_cast<std::size_t>(found - ids.begin()) / 8);
  return found != ids.end();
}

const Shape& ScoreIndex::shape_of(const Request& request) {
  if (shaped_request_) {
    shaped_request_->cpu = request.cpu;
    shaped_request_->memory = request.memory;
  }
  if (shaped_request_ != request || shaped_layout_ != ledger_->layout_version()) {
    shaped_request_ = request;
    shaped_layout_ = ledger_->layout_version();
    shape_ = ledger_->shape_of(request);
  }
  shape_.cpu = request.cpu;
  shape_.memory = request.memory;
  return shape_;
}

// A class has its GPUs sorted, so their real positions have to come from the node's own state.
NodeScore ScoreIndex::score(NodeId node, const Shape& shape) {
  if (!cache_ || layout_->version != ledger_->layout_version()) follow_ledger();
  return policy_->score(ledger_->state(node), shape, cache_->epoch);
}

void ScoreIndex::follow_ledger() {
  if (layout_ && layout_->version == ledger_->layout_version()) {
    ledger_->changes().catch_up(layout_->seen, [this](NodeId node) {
      ledger_->work().add(3);
      layout_->classes.update(node, ledger_->state(node));
    });
  } else {
    cache_.reset();
    layout_.reset();
    layout_ = std::make_unique<LayoutCache>(*ledger_);
    ledger_->work().add(10 * layout_->nodes.size());
  }
  if (cache_) return;
  cache_ = std::make_unique<EpochCache>(*ledger_, mix_, layout_->nodes, cache_bytes_);
  cache_->epoch.turnover = turnover_;
  policy_->prepare(cache_->epoch);
}

}  // namespace kerf
