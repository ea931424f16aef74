#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "scheduler/defrag/defrag.h"
#include "support/scheduler/builders.h"
#include "tools/snapshot/dry_run.h"

namespace kerf::test {
namespace {

// A cluster with one GPU on each node and pods that request only shares. It is small enough that
// every order of moves can be tried.
struct SmallCase {
  std::size_t gpus = 0;
  std::vector<int> sizes;
  std::vector<std::size_t> places;

  int free_on(std::size_t gpu) const {
    int free = 1000;
    for (std::size_t pod = 0; pod < sizes.size(); ++pod) {
      free -= places[pod] == gpu ? sizes[pod] : 0;
    }
    return free;
  }

  int count_with(int free) const {
    int count = 0;
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) count += free_on(gpu) >= free ? 1 : 0;
    return count;
  }
};

SmallCase SmallCaseOf(std::uint64_t seed) {
  Random random(seed, Random::Stream::kPodTypes);
  SmallCase one{3 + random.below(3)};
  for (std::size_t tries = 0; tries < 30 && one.sizes.size() < 7; ++tries) {
    const int size = 50 * static_cast<int>(2 + random.below(14));
    const std::size_t gpu = tries < one.gpus ? tries : random.below(one.gpus);
    if (one.free_on(gpu) < size) continue;
    one.sizes.push_back(size);
    one.places.push_back(gpu);
  }
  return one;
}

// For each number of GPUs with `free` room, the fewest moves that lead to it. As in a plan, each
// destination has room at the time of the move, and no pod moves twice.
std::map<int, std::size_t> FewestMoves(const SmallCase& start, int free, int enough) {
  std::map<int, std::size_t> fewest;
  std::set<std::vector<std::size_t>> level{start.places};
  for (std::size_t moves = 0; !level.empty(); ++moves) {
    SmallCase now = start;
    for (const auto& places : std::exchange(level, {})) {
      now.places = places;
      if (fewest.emplace(now.count_with(free), moves).first->first >= enough) return fewest;
      for (std::size_t gpu = 0; gpu < now.gpus; ++gpu) {
        const int room = now.free_on(gpu);
        for (std::size_t pod = 0; pod < places.size(); ++pod) {
          if (places[pod] != start.places[pod] || places[pod] == gpu || room < now.sizes[pod]) {
            continue;
          }
          std::vector<std::size_t> next = places;
          next[pod] = gpu;
          level.insert(std::move(next));
        }
      }
    }
  }
  return fewest;
}

// Plans a defragmentation and applies its moves to `one`. An impossible move fails the test.
DefragPlan PlanFor(SmallCase& one, std::optional<int> waiting_share) {
  Snapshot snapshot;
  const Shared<PodConstraints> constraints(PodConstraints{
      .scheduling = Shared(SchedulingPolicy{.controller = {"ReplicaSet", "r"}, .movable = true})});
  for (std::size_t gpu = 0; gpu < one.gpus; ++gpu) {
    snapshot.nodes.push_back(ANode(std::to_string(gpu)).with_gpus(1));
  }
  for (std::size_t pod = 0; pod < one.sizes.size(); ++pod) {
    snapshot.running.push_back({std::to_string(one.places[pod]),
                                APod().share(one.sizes[pod]).request,
                                {"GPU-0"},
                                constraints});
  }
  if (waiting_share) snapshot.waiting.push_back(APod().share(*waiting_share));
  DryRun dry_run(snapshot);
  dry_run.run_cycles();
  DefragPlan plan = plan_defrag(dry_run.planning(),
                                {pods_that_want_room(dry_run.planning()), !waiting_share}, {}, 100);
  std::set<PodId> moved;
  for (const DefragStep& step : plan.steps) {
    for (const Move& move : step.moves) {
      EXPECT_TRUE(moved.insert(move.pod).second);
      EXPECT_EQ(one.places[move.pod.index()], move.from.index());
      EXPECT_GE(one.free_on(move.to.index()), one.sizes[move.pod.index()]);
      one.places[move.pod.index()] = move.to.index();
    }
  }
  return plan;
}

constexpr std::uint64_t kSmallCases = 150;

TEST(DefragAgainstTheOptimum, ItFreesNearlyAllGpusThatCanBeFreed) {
  int possible = 0;
  int won = 0;
  std::size_t moves = 0;
  std::size_t fewest_moves = 0;
  for (std::uint64_t seed = 0; seed < kSmallCases; ++seed) {
    SCOPED_TRACE(seed);
    SmallCase one = SmallCaseOf(seed);
    const auto fewest =
        FewestMoves(one, 1000,
                    static_cast<int>(one.gpus) -
                        ((std::reduce(one.sizes.begin(), one.sizes.end()) + 999) / 1000));
    const DefragPlan plan = PlanFor(one, std::nullopt);
    ASSERT_EQ(plan.after.gpus, one.count_with(1000));
    possible += fewest.rbegin()->first;
    won += one.count_with(1000);
    moves += plan.moves();
    fewest_moves += fewest.at(one.count_with(1000));
  }
  fmt::print("freed {} of {} GPUs, in {} moves where {} would do\n", won, possible, moves,
             fewest_moves);
  EXPECT_GE(won * 100, possible * 95);
  EXPECT_LE(moves * 100, fewest_moves * 110);
}

TEST(DefragAgainstTheOptimum, ItStartsNearlyEveryPodThatCanBeStarted) {
  int possible = 0;
  int started = 0;
  std::size_t moves = 0;
  std::size_t fewest_moves = 0;
  for (std::uint64_t seed = 0; seed < kSmallCases; ++seed) {
    SCOPED_TRACE(seed);
    SmallCase one = SmallCaseOf(seed);
    int share = 1000;
    while (seed % 2 == 0 && one.count_with(share - 100) == 0) share -= 50;
    const auto fewest = FewestMoves(one, share, 1);
    possible += fewest.contains(1) ? 1 : 0;
    const DefragPlan plan = PlanFor(one, share);
    ASSERT_EQ(plan.steps.empty(), one.count_with(share) == 0);
    if (plan.steps.empty()) continue;
    ++started;
    moves += plan.moves();
    fewest_moves += fewest.at(1);
  }
  fmt::print("started {} of {} pods, in {} moves where {} would do\n", started, possible, moves,
             fewest_moves);
  EXPECT_GE(started * 100, possible * 95);
  EXPECT_LE(moves * 100, fewest_moves * 110);
}

}  // namespace

}  // namespace kerf::test
