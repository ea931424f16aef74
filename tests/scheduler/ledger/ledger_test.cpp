#include "scheduler/ledger/ledger.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/scheduler/builders.h"
#include "support/scheduler/random_fill.h"
#include "support/scheduler/reference_node.h"

namespace kerf::test {
namespace {

using Contents = std::vector<std::pair<NodeState, std::vector<Booking>>>;

Contents ContentsOf(const Ledger& ledger) {
  Contents contents;
  for (const NodeId node : ledger.nodes_in_order()) {
    const auto bookings = ledger.bookings(node);
    contents.emplace_back(ledger.state(node), std::vector(bookings.begin(), bookings.end()));
  }
  return contents;
}

void ChangeAnything(Ledger& ledger, Transaction& transaction, std::size_t& next_pod) {
  for (int left = Between(1, 10); left > 0; --left) {
    PlaceAnyPods(ledger, transaction, 3, next_pod);
    const NodeId node = AnyOf(ledger.nodes_in_order());
    const auto bookings = ledger.bookings(node);
    if (!bookings.empty() && OneIn(2)) {
      transaction.release(AnyOf(std::vector(bookings.begin(), bookings.end())).pod, node);
    } else if (OneIn(4)) {
      transaction.release_all(node);
    } else if (!ledger.node(node).gpus.empty() && OneIn(2)) {
      transaction.record(node,
                         {PodId(next_pod++), MilliCpu(90'000), kGibibyte, {{0, 0, kWholeGpu}}});
    }
  }
}

RC_GTEST_PROP(Ledger, UndoRestoresItExactly, ()) {
  std::size_t next_pod = 0;
  Ledger ledger = AnyLedger(next_pod);
  const Contents before = ContentsOf(ledger);
  {
    Transaction outer(ledger);
    ChangeAnything(ledger, outer, next_pod);
    const Contents halfway = ContentsOf(ledger);
    {
      Transaction inner(ledger);
      ChangeAnything(ledger, inner, next_pod);
    }
    RC_ASSERT(ContentsOf(ledger) == halfway);
  }
  RC_ASSERT(ContentsOf(ledger) == before);
}

RC_GTEST_PROP(Ledger, WhatIsFreeIsCapacityLessBookingsAndNeverNegative, ()) {
  std::size_t next_pod = 0;
  Ledger ledger = AnyLedger(next_pod);
  Transaction transaction(ledger);
  ChangeAnything(ledger, transaction, next_pod);
  const auto floored = [](std::int64_t amount) { return std::max<std::int64_t>(amount, 0); };
  for (const NodeId node : ledger.nodes_in_order()) {
    const ReferenceNode reference(ledger, node);
    const NodeState& state = ledger.state(node);
    RC_ASSERT(state.free_cpu.count() == floored(reference.cpu));
    RC_ASSERT(state.free_memory.count() == floored(reference.memory));
    for (std::size_t gpu = 0; gpu < reference.gpu.size(); ++gpu) {
      RC_ASSERT(state.gpus[gpu].free.count() == floored(reference.gpu[gpu]));
    }
  }
}

TEST(Ledger, ACommitKeepsOnlyWhatCameBeforeIt) {
  Ledger ledger(NodeOrder::kAsAdded);
  const NodeId node = ledger.put_node(ANode("a").with_gpus(2));
  const Shape shape = ledger.shape_of(APod().share(600).request);
  {
    Transaction transaction(ledger);
    transaction.place(node, BookingOf(0, shape, ledger.state(node), {0}));
    transaction.commit();
    transaction.place(node, BookingOf(1, shape, ledger.state(node), {1}));
  }
  EXPECT_EQ(ledger.state(node).free_gpu.count(), 1400);
}

TEST(LedgerDeathTest, PlacingWhatDoesNotFitStopsTheProgram) {
  Ledger ledger(NodeOrder::kAsAdded);
  const NodeId node = ledger.put_node(ANode("a").with_gpus(2));
  const Shape shape = ledger.shape_of(APod().share(600).request);
  Transaction transaction(ledger);
  transaction.place(node, BookingOf(0, shape, ledger.state(node), {0}));
  EXPECT_DEATH(transaction.place(node, BookingOf(1, shape, ledger.state(node), {0})),
               "has_room_for");
}

}  // namespace
}  // namespace kerf::test
