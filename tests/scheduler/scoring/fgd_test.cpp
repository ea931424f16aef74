#include <cmath>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "scheduler/scoring/policies/registry.h"
#include "scheduler/scoring/scoring_policy.h"
#include "scheduler/scoring/typical_pods.h"
#include "scheduler/scoring/usable_gpu.h"
#include "support/scheduler/builders.h"
#include "support/scheduler/random_fill.h"
#include "support/scheduler/reference_node.h"

namespace kerf::test {
namespace {

// Fragmentation as the FGD paper defines it, with no table. It is summed over pods, so it is an
// integer.
std::int64_t Fragmentation(ReferenceNode node, const WorkloadMix& typical) {
  std::ranges::fill(node.mebibytes, 1 << 30);
  std::int64_t sum = 0;
  for (const auto& [pod, count] : typical) {
    const bool can_run =
        !pod.gpu.is_none() && node.cpu >= pod.cpu.count() && node.has_gpus_for(pod);
    for (std::size_t i = 0; i < node.gpu.size(); ++i) {
      const bool usable = can_run && node.accepts(pod, i) && node.gpu[i] >= pod.gpu.each.count();
      if (!usable) sum += count * node.gpu[i];
    }
  }
  return sum;
}

double Score(const ReferenceNode& before, const Request& pod, GpuSet gpus,
             const WorkloadMix& typical) {
  ReferenceNode after = before;
  after.take(pod, gpus);
  std::int64_t pods = 0;
  for (const auto& [request, count] : typical) pods += count;
  const double gain =
      static_cast<double>(Fragmentation(before, typical) - Fragmentation(after, typical)) /
      static_cast<double>(pods);
  // A sigmoid never reaches 1, though a double does.
  return std::min(99.0, std::floor(100 / (1 + std::exp(-gain / 1000))));
}

// The paper knows neither GPU memory nor shares of several GPUs.
Request AsInThePaper(Request request) {
  if (request.gpu.is_share()) request.gpu = GpuDemand::share(request.gpu.each);
  return request;
}

RC_GTEST_PROP(Fgd, ScoresAsItsDefinitionSays, ()) {
  std::size_t next_pod = 0;
  const Ledger ledger = AnyLedger(next_pod);
  const std::vector<NodeId> nodes = ledger.nodes_in_order();
  WorkloadMix mix;
  for (const auto& [request, count] : AnyMix()) mix[AsInThePaper(request)] += count;
  // With an empty mix, FGD expects a pod with no GPU, and so scores all nodes alike.
  const WorkloadMix typical = mix.empty() ? WorkloadMix{{Request(), 1}} : typical_pods(mix);
  const Epoch epoch = Epoch::of(ledger, mix, nodes);
  const auto fgd = make_policy("fgd", 1);
  fgd->prepare(epoch);

  for (const NodeId node : nodes) {
    const ReferenceNode reference(ledger, node);
    const Request pod = AsInThePaper(AnyRequest());
    if (!reference.fits(pod)) continue;
    const NodeScore node_score = fgd->score(ledger.state(node), ledger.shape_of(pod), epoch);
    const double score = Score(reference, pod, node_score.gpus, typical);
    RC_ASSERT(static_cast<double>(node_score.score) == score);
    for (std::size_t gpu = 0; pod.gpu.is_share() && gpu < reference.gpu.size(); ++gpu) {
      if (!reference.can_use(pod, gpu)) continue;
      const double other = Score(reference, pod, {gpu}, typical);
      RC_ASSERT(other < score || (other == score && gpu >= *node_score.gpus.begin()));
    }
  }
}

TEST(TypicalPods, CoverNinetyFivePercentIgnoringMemoryAndPreferringTheLarger) {
  const WorkloadMix mix = {{APod().cores(1).gib(1).request, 50},
                           {APod().cores(1).gib(2).request, 42},
                           {APod().cores(2).share(500).request, 4},
                           {APod().cores(2).gpus(1).request, 4}};
  const WorkloadMix expected = {{APod().cores(1).request, 92},
                                {APod().cores(2).gpus(1).request, 4}};
  EXPECT_TRUE(typical_pods(mix) == expected);
}

TEST(UsableGpu, ThousandsOfCpuSizesAreRoundedUpOnlySlightly) {
  Ledger ledger(NodeOrder::kAsAdded);
  const NodeId node = ledger.put_node(ANode("a").with_gpus(1));
  WorkloadMix mix;
  for (int milli = 1; milli <= 10'000; ++milli) mix[{MilliCpu(milli), {}, GpuDemand::whole(1)}] = 1;
  const UsableGpu usable(mix, ledger);
  const std::int64_t pods_that_fit = usable.view(ledger.state(node), MilliCpu(3333)).total() / 1000;
  EXPECT_LE(pods_that_fit, 3333);
  EXPECT_GE(pods_that_fit, 3333 - 40);
}

}  // namespace
}  // namespace kerf::test
