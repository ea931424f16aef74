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

// A snapshot whose pods are placed at random. Pods that fit nowhere are waiting.
Snapshot AnySnapshot() {
  Snapshot snapshot{.settings = {.policy = "random"}, .nodes = AnyNodes()};
  const Shared<PodConstraints> movable(PodConstraints{
      .scheduling = Shared(SchedulingPolicy{.controller = {"ReplicaSet", "r"}, .movable = true})});
  for (int i = Between(0, 30); i > 0; --i) {
    snapshot.waiting.push_back({.name = std::to_string(i),
                                .request = AnyRequest(),
                                .constraints = OneIn(5) ? Shared<PodConstraints>() : movable});
  }
  DryRun dry_run(snapshot);
  dry_run.run_cycles();
  Snapshot result{.nodes = snapshot.nodes};
  for (std::size_t i = 0; i < dry_run.pod_count(); ++i) {
    const Pod& pod = snapshot.waiting[i];
    const auto at = dry_run.location_of(PodId(i));
    if (!at) {
      result.waiting.push_back(pod);
      continue;
    }
    const Node& node = dry_run.ledger().node(at->node);
    BoundPod& bound_pod =
        result.running.emplace_back(BoundPod{node.name, pod.request, {}, pod.constraints});
    for (const GpuAllocation& allocation : dry_run.ledger().find_booking(at->node, at->pod)->gpus) {
      bound_pod.gpu_uuids.push_back(node.gpus[allocation.gpu].uuid);
    }
  }
  return result;
}

std::vector<NodeState> StatesOf(const Ledger& ledger) {
  std::vector<NodeState> states;
  ledger.for_each_node([&](NodeId node) { states.push_back(ledger.state(node)); });
  return states;
}

TEST(Defrag, EachMoveHasRoomWhenItIsMadeAndPlanningLeavesNoTrace) {
  EXPECT_TRUE(rc::check([] {
    const Snapshot snapshot = AnySnapshot();
    DryRun dry_run(snapshot);
    dry_run.run_cycles();
    Ledger& ledger = dry_run.planning().ledger();
    const std::vector<NodeState> before = StatesOf(ledger);
    const auto most_moves = static_cast<std::size_t>(Between(0, 12));
    const DefragPlan plan = plan_defrag(
        dry_run.planning(), {pods_that_want_room(dry_run.planning()), true, true}, {}, most_moves);
    if (dry_run.pod_count() > 0) explain_pod(dry_run, PodId(dry_run.pod_count() - 1));
    RC_ASSERT(StatesOf(ledger) == before);
    RC_ASSERT(plan.moves() <= most_moves);

    Transaction made(ledger);
    for (const DefragStep& step : plan.steps) {
      for (const Move& move : step.moves) {
        RC_ASSERT(dry_run.constraints_of(move.pod).scheduling->movable.has_value());
        const Shape shape = ledger.shape_of(dry_run.request_of(move.pod));
        RC_ASSERT(fits(ledger.state(move.to), shape));
        const Booking booking{move.pod, shape.cpu, shape.memory,
                              allocations_of(ledger.state(move.to), shape, move.to_gpus)};
        RC_ASSERT(ledger.state(move.to).has_room_for(booking));
        made.release(move.pod, move.from);
        made.place(move.to, booking);
      }
      if (step.kind == DefragStep::Kind::kPod) {
        RC_ASSERT(dry_run.planning().placer().place(dry_run.pod_of(step.pod)).has_value());
      }
      if (step.kind == DefragStep::Kind::kGpu) {
        RC_ASSERT(ledger.state(step.node).gpus[step.gpu].free == kWholeGpu);
      }
      if (step.kind == DefragStep::Kind::kNode) {
        RC_ASSERT(ledger.state(step.node).free_gpu == ledger.empty_state(step.node).free_gpu);
      }
    }
  }));
}

}  // namespace

}  // namespace kerf::test
