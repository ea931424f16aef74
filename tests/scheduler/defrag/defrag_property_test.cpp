#include <cstddef>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "scheduler/defrag/defrag.h"
#include "support/scheduler/arbitrary.h"
#include "tools/explain/explain.h"

namespace kerf::test {
namespace {

// Pods are placed at random, and those that fit nowhere wait.
Snapshot AnySnapshot() {
  Snapshot snapshot{.settings = {.policy = "random"}, .nodes = AnyNodes()};
  const Shared<Traits> movable(Traits{
      .tenancy = Shared(Tenancy{.controller = {"ReplicaSet", "r"}, .consent_to_move = true})});
  for (int i = Between(0, 30); i > 0; --i) {
    snapshot.waiting.push_back({.name = std::to_string(i),
                                .request = AnyRequest(),
                                .traits = OneIn(5) ? Shared<Traits>() : movable});
  }
  Trial trial(snapshot);
  trial.catch_up();
  Snapshot result{.nodes = snapshot.nodes};
  for (std::size_t i = 0; i < trial.pod_count(); ++i) {
    const Pod& pod = snapshot.waiting[i];
    const auto at = trial.lodging_of(PodId(i));
    if (!at) {
      result.waiting.push_back(pod);
      continue;
    }
    const Node& node = trial.ledger().node(at->node);
    Resident& resident =
        result.running.emplace_back(Resident{node.name, pod.request, {}, pod.traits});
    for (const Slice& slice : trial.ledger().find_booking(at->node, at->pod)->gpus) {
      resident.gpu_uuids.push_back(node.gpus[slice.gpu].uuid);
    }
  }
  return result;
}

std::vector<NodeState> StatesOf(const Ledger& ledger) {
  std::vector<NodeState> states;
  ledger.for_each_node([&](NodeId node) { states.push_back(ledger.state(node)); });
  return states;
}

TEST(Defrag, EachMoveHasRoomInItsTurnAndPlanningLeavesNoTrace) {
  EXPECT_TRUE(rc::check([] {
    const Snapshot snapshot = AnySnapshot();
    Trial trial(snapshot);
    trial.catch_up();
    Ledger& ledger = trial.books().ledger;
    const std::vector<NodeState> before = StatesOf(ledger);
    const auto most_moves = static_cast<std::size_t>(Between(0, 12));
    const DefragPlan plan = plan_defrag(
        trial.books(), {pods_that_want_room(trial.books()), true, true}, {}, most_moves);
    if (trial.pod_count() > 0) explain_pod(trial, PodId(trial.pod_count() - 1));
    RC_ASSERT(StatesOf(ledger) == before);
    RC_ASSERT(plan.moves() <= most_moves);

    Transaction made(ledger);
    for (const Gain& gain : plan.gains) {
      for (const Move& move : gain.moves) {
        RC_ASSERT(trial.traits_of(move.pod).tenancy->consent_to_move.has_value());
        const Shape shape = ledger.shape_of(trial.request_of(move.pod));
        RC_ASSERT(fits(ledger.state(move.to), shape));
        const Booking booking{move.pod, shape.cpu, shape.memory,
                              slices_of(ledger.state(move.to), shape, move.to_gpus)};
        RC_ASSERT(ledger.state(move.to).has_room_for(booking));
        made.release(move.pod, move.from);
        made.place(move.to, booking);
      }
      if (gain.kind == Gain::Kind::kPod) {
        RC_ASSERT(trial.books().placer.place(trial.pod_of(gain.pod)).has_value());
      }
      if (gain.kind == Gain::Kind::kGpu) {
        RC_ASSERT(ledger.state(gain.node).gpus[gain.gpu].free == kWholeGpu);
      }
      if (gain.kind == Gain::Kind::kNode) {
        RC_ASSERT(ledger.state(gain.node).free_gpu == ledger.empty_state(gain.node).free_gpu);
      }
    }
  }));
}

}  // namespace

}  // namespace kerf::test
