#include "sim/run/fragmentation.h"

#include <cmath>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/scheduler/builders.h"
#include "support/scheduler/random_fill.h"
#include "support/scheduler/reference_node.h"

namespace kerf::test {
namespace {

std::optional<Cause> PlainCause(const ReferenceNode& node, std::size_t gpu, const Request& pod) {
  if (!node.tolerates(pod) || !node.accepts(pod, gpu)) return Cause::kWrongModel;
  if (!node.has_gpus_for(pod) || !node.can_use(pod, gpu)) return Cause::kTooSmall;
  if (!node.has_host_for(pod)) return Cause::kStranded;
  return std::nullopt;
}

RC_GTEST_PROP(Fragmentation, KeptUpByTouchesEqualsItsDefinition, ()) {
  std::size_t next_pod = 0;
  Ledger ledger = AnyLedger(next_pod);
  WorkloadMix mix = AnyMix();
  FragmentationMeter meter(ledger, mix);
  meter.measure();
  Transaction transaction(ledger);
  PlaceAnyPods(ledger, transaction, 10, next_pod);
  ChangeLog<NodeId>::Version seen = 0;
  ledger.changes().catch_up(seen, [&meter](NodeId node) { meter.touch(node); });

  std::erase_if(mix, [](const auto& entry) { return entry.first.gpu.is_none(); });
  double pods = 0;
  for (const auto& [pod, count] : mix) pods += static_cast<double>(count);
  std::array<double, kCauses> difference = meter.measure();
  for (const NodeId id : ledger.nodes_in_order()) {
    const ReferenceNode node(ledger, id);
    for (const auto& [pod, count] : mix) {
      for (std::size_t gpu = 0; gpu < node.gpu.size(); ++gpu) {
        if (const auto cause = PlainCause(node, gpu, pod)) {
          difference[static_cast<std::size_t>(*cause)] -=
              static_cast<double>(node.gpu[gpu] * count) / pods;
        }
      }
    }
  }
  for (const double left : difference) RC_ASSERT(std::abs(left) < 1e-3);
}

TEST(Fragmentation, AVeryVariedWorkloadIsSampledEvenly) {
  Ledger ledger(NodeOrder::kAsAdded);
  ledger.put_node(ANode("a").cores(30).with_gpus(1));
  WorkloadMix mix;
  for (int milli = 1; milli <= 40'000; ++milli) mix[{MilliCpu(milli), {}, GpuDemand::whole(1)}] = 1;
  EXPECT_NEAR(FragmentationMeter(ledger, mix).measure()[static_cast<std::size_t>(Cause::kStranded)],
              250, 2);
}

}  // namespace
}  // namespace kerf::test
