#include "scheduler/preemption/node_victims.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "scheduler/ledger/transaction.h"
#include "support/scheduler/arbitrary.h"
#include "support/scheduler/builders.h"

namespace kerf::test {
namespace {

// Compares cheapest_victims() with trying every subset of the pods.
RC_GTEST_PROP(VictimSet, AreEnoughNoneIsNeedlessAndForOneGpuTheyAreTheCheapest, ()) {
  Ledger ledger(NodeOrder::kAsAdded);
  const NodeId node = ledger.put_node(ANode("a").with_gpus(Between(1, 4)).cores(16));
  const bool with_cpu = OneIn(2);
  const auto any_shape = [&] {
    APod pod = OneIn(2) ? APod().share(100 * Between(1, 9)) : APod().gpus(Between(1, 3));
    return ledger.shape_of(pod.cores(with_cpu ? Between(0, 6) : 0).request);
  };
  Transaction transaction(ledger);
  for (std::size_t pod = 0; pod < 9; ++pod) {
    const Shape shape = any_shape();
    const NodeState& state = ledger.state(node);
    if (fits(state, shape)) {
      transaction.place(node, BookingOf(pod, shape, state, tightest_gpus(state, shape)));
    }
  }
  std::vector<VictimGroup> victim_groups;
  for (const Booking& booking : ledger.bookings(node)) {
    if (OneIn(5)) continue;
    const MilliGpu gpu = booking.gpus.front().compute * std::ssize(booking.gpus);
    victim_groups.push_back({{&booking}, {.top_priority = Between(0, 2), .gpu = gpu, .pods = 1}});
  }
  std::ranges::sort(victim_groups, {}, &VictimGroup::disruption);
  const Shape wanted = any_shape();

  const auto fits_without = [&](unsigned subset) {
    NodeState state = ledger.empty_state(node);
    for (const Booking& booking : ledger.bookings(node)) {
      bool is_gone = false;
      for (std::size_t i = 0; i < victim_groups.size(); ++i) {
        is_gone |= ((subset >> i) & 1U) != 0 && victim_groups[i].bookings[0] == &booking;
      }
      if (!is_gone) state.take(booking);
    }
    return fits(state, wanted);
  };
  std::optional<DisruptionCost> cheapest;
  for (unsigned subset = 0; subset < 1U << victim_groups.size(); ++subset) {
    DisruptionCost disruption;
    for (std::size_t i = 0; i < victim_groups.size(); ++i) {
      disruption += ((subset >> i) & 1U) != 0 ? victim_groups[i].disruption : DisruptionCost();
    }
    if (fits_without(subset)) cheapest = std::min(disruption, cheapest.value_or(disruption));
  }

  const auto choice = cheapest_victims(ledger, node, wanted, victim_groups);
  RC_ASSERT(choice.has_value() == cheapest.has_value());
  if (!choice) return;
  unsigned chosen = 0;
  for (const std::size_t position : choice->positions) chosen |= 1U << position;
  RC_ASSERT(fits_without(chosen));
  for (const std::size_t position : choice->positions) {
    RC_ASSERT_FALSE(fits_without(chosen & ~(1U << position)));
  }
  RC_ASSERT(choice->disruption.top_priority == cheapest->top_priority);
  if (wanted.gpu.count == 1 && !with_cpu) RC_ASSERT(choice->disruption == *cheapest);
}

}  // namespace
}  // namespace kerf::test
