#include <random>
#include <set>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "scheduler/ledger/transaction.h"
#include "scheduler/scoring/policies/registry.h"
#include "scheduler/scoring/score_index.h"
#include "support/scheduler/arbitrary.h"
#include "support/scheduler/random_fill.h"
#include "support/scheduler/reference_node.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {
namespace {

// Calls the index as the Placer does.
tl::expected<ScoreIndex::Found, Reason> Find(ScoreIndex& index, const Request& request,
                                             const Filter& filter = {}) {
  const std::optional<NodeId> node = index.best(request, filter);
  if (!node) return tl::unexpected(index.why_refused(request));
  return index.decide(*node, request, filter);
}

// The reference for the index: it scores every node, and caches nothing.
tl::expected<Placement, Reason> PlainScan(const Ledger& ledger, const WorkloadMix& mix,
                                          ScoringPolicy& policy, const Request& request,
                                          bool is_new_epoch) {
  const std::vector<NodeId> nodes = ledger.nodes_in_order();
  const Epoch epoch = Epoch::of(ledger, mix, nodes);
  if (is_new_epoch) policy.prepare(epoch);
  const Shape shape = ledger.shape_of(request);
  std::vector<ReferenceNode> cluster;
  std::vector<NodeId> fitting;
  std::optional<Placement> best;
  std::int64_t best_score = -1;
  for (const NodeId node : nodes) {
    if (!cluster.emplace_back(ledger, node).fits(request)) continue;
    fitting.push_back(node);
    const NodeScore node_score = policy.score(ledger.state(node), shape, epoch);
    if (best && node_score.score <= best_score) continue;
    best_score = node_score.score;
    best = {node, node_score.gpus};
  }
  if (!best) return tl::unexpected(PlainReason(cluster, request));
  return policy.decide(*best, [&fitting] { return fitting; }, shape, epoch);
}

class IndexAndScan {
 public:
  explicit IndexAndScan(const std::string& policy)
      : ledger_(OneIn(2) ? NodeOrder::kByName : NodeOrder::kAsAdded),
        index_(ledger_, make_policy(policy, 7), OneIn(4) ? 500 : ScoreIndex::kDefaultCacheBytes),
        scan_policy_(make_policy(policy, 7)) {
    for (Node& node : AnyNodes()) ledger_.put_node(std::move(node));
    // Requests must recur, or no ranking would ever have to catch up.
    for (int left = Between(1, 6); left > 0; --left) requests_.push_back(AnyRequest());
    change_mix();
  }

  void change_mix() {
    mix_ = AnyMix();
    index_.set_mix(mix_);
    is_new_epoch_ = true;
  }

  void change_a_node() {
    const std::vector<NodeId> nodes = ledger_.nodes_in_order();
    if (nodes.size() > 1 && OneIn(2)) ledger_.remove_node(AnyOf(nodes));
    ledger_.put_node(AnyNode("node-" + std::to_string(Between(1, 14))));
    is_new_epoch_ = true;
  }

  void place_and_release_pods() {
    Transaction transaction(ledger_);
    for (int left = Between(1, 5); left > 0; --left) {
      const NodeId node = AnyOf(ledger_.nodes_in_order());
      if (!ledger_.bookings(node).empty() && OneIn(3)) {
        transaction.release(ledger_.bookings(node).front().pod, node);
      }
      place_where_both_agree(AnyOf(requests_), transaction);
    }
    if (!OneIn(4)) transaction.commit();
  }

 private:
  void place_where_both_agree(const Request& request, Transaction& transaction) {
    const auto expected =
        PlainScan(ledger_, mix_, *scan_policy_, request, std::exchange(is_new_epoch_, false));
    const auto found = Find(index_, request);
    RC_ASSERT(found.has_value() == expected.has_value());
    if (!found) {
      RC_ASSERT(static_cast<int>(found.error()) == static_cast<int>(expected.error()));
      return;
    }
    RC_ASSERT(found->placement == *expected);
    transaction.place(expected->node, BookingOf(next_pod_++, *found->shape,
                                                ledger_.state(expected->node), expected->gpus));
  }

  Ledger ledger_;
  ScoreIndex index_;
  std::unique_ptr<ScoringPolicy> scan_policy_;
  WorkloadMix mix_;
  std::vector<Request> requests_;
  std::size_t next_pod_ = 0;
  bool is_new_epoch_ = true;
};

TEST(Index, TellsApartMixedNodesWhoseModelsComeInAnotherOrder) {
  // A whole-GPU pod takes a node's first GPU, and the expected pods need T4s.
  TestCluster cluster({ANode("a").with_gpus(1, "T4").with_gpus(1, "A10"),
                       ANode("b").with_gpus(1, "A10").with_gpus(1, "T4")},
                      {.policy = "fgd", .mix = WorkloadMix{{APod().gpus(1).of("T4").request, 1}}});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("b", {0}));
}

RC_GTEST_PROP(Index, WithAFilterTheScoreDecidesAndThenTheOrder, ()) {
  // A few nodes are scored one by one, and many are looked for in the ranking.
  Ledger ledger(NodeOrder::kByName);
  for (int copy = OneIn(2) ? 1 : 24; copy > 0; --copy) {
    for (Node& node : AnyNodes()) {
      node.name += "-" + std::to_string(copy);
      ledger.put_node(std::move(node));
    }
  }
  std::size_t next_pod = 0;
  Transaction transaction(ledger);
  PlaceAnyPods(ledger, transaction, 20, next_pod);
  const std::span<const NodeId> nodes = ledger.nodes().in_order();
  std::mt19937 random(static_cast<unsigned>(Between(0, 1'000'000)));
  NodeSet listed = ledger.nodes().none();
  std::set<NodeId> passing;
  for (Rank rank = 0; rank < nodes.size(); ++rank) {
    if (random() % 4 != 0) listed.insert(rank);
    if (random() % 2 != 0) passing.insert(nodes[rank]);
  }
  const Filter filter{OneIn(4) ? nullptr : &listed,
                      [&passing](NodeId node) { return passing.contains(node); }};
  const auto is_allowed = [&](NodeId node) {
    return passing.contains(node) &&
           (filter.nodes == nullptr || listed.contains(ledger.nodes().rank_of(node)));
  };

  const Request request = AnyRequest();
  const WorkloadMix mix;
  const Epoch epoch = Epoch::of(ledger, mix, nodes);
  const auto policy = make_policy("gpu-packing", 1);
  std::optional<NodeId> expected;
  std::int64_t best = -1;
  for (const NodeId node : nodes) {
    if (!is_allowed(node) || !ReferenceNode(ledger, node).fits(request)) continue;
    const std::int64_t score =
        policy->score(ledger.state(node), ledger.shape_of(request), epoch).score;
    if (score > best) expected = node;
    best = std::max(best, score);
  }

  ScoreIndex packing(ledger, make_policy("gpu-packing", 1));
  const auto found = Find(packing, request, filter);
  RC_ASSERT((found ? std::optional(found->placement.node) : std::nullopt) == expected);
  ScoreIndex drawing(ledger, make_policy("random", 1));
  const auto drawn = Find(drawing, request, filter);
  RC_ASSERT(drawn.has_value() == expected.has_value());
  if (drawn) RC_ASSERT(is_allowed(drawn->placement.node));
}

RC_GTEST_PROP(Index, ChoosesAndRefusesAsAPlainScanWould, ()) {
  IndexAndScan both(AnyOf(live_policy_names()));
  for (int left = Between(1, 30); left > 0; --left) {
    if (OneIn(20)) both.change_mix();
    if (OneIn(20)) both.change_a_node();
    both.place_and_release_pods();
  }
}

}  // namespace
}  // namespace kerf::test
