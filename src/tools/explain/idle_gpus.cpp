#include "tools/explain/idle_gpus.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {
namespace {

struct IdlePod {
  PodId id;
  MilliGpu held;
  MilliGpu sufficient;
  const GpuUse* use = nullptr;
};

// Returns the share that would be enough for a pod: the larger of its compute and memory peaks,
// plus a fifth, rounded up to 50 thousandths, or to whole GPUs if it is more than one.
MilliGpu sufficient_share(const GpuUse& use, Bytes gpu_memory) {
  constexpr std::int64_t kStep = 50;
  const std::int64_t of_memory =
      gpu_memory > Bytes() ? use.peak_memory.count() * 1000 / gpu_memory.count() : 0;
  const std::int64_t needed =
      std::max<std::int64_t>(std::max(use.peak.count(), of_memory) * 6 / 5, 1);
  const std::int64_t step = needed > kWholeGpu.count() ? kWholeGpu.count() : kStep;
  return MilliGpu((needed + step - 1) / step * step);
}

std::string sparkline(const IdlePod& pod) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string bars;
  for (const MilliGpu mean : pod.use->history) {
    bars += kBars[static_cast<std::size_t>(
        std::min<std::int64_t>(mean.count() * 8 / pod.held.count(), 7))];
  }
  return bars;
}

std::vector<IdlePod> idle_pods_of(const Ledger& ledger, const ObjectStore& object_store) {
  std::vector<IdlePod> idle;
  for (const auto& [name, measured] : object_store.all<NodeLoad>()) {
    const auto node = ledger.find_node(name);
    for (const Booking& booking : node ? ledger.bookings(*node) : std::span<const Booking>()) {
      const auto own = std::ranges::find(measured.pods, booking.constraints->uid, &PodLoad::uid);
      if (booking.gpus.empty() || own == measured.pods.end() || !own->gpu ||
          own->gpu->observed < measured.window) {
        continue;
      }
      IdlePod pod{
          booking.pod,
          {},
          sufficient_share(*own->gpu, ledger.node(*node).gpus[booking.gpus.front().gpu].memory),
          &*own->gpu};
      for (const GpuAllocation& allocation : booking.gpus) pod.held += allocation.compute;
      if (booking.is_a_pod() && pod.sufficient * 2 <= pod.held) idle.push_back(pod);
    }
  }
  std::ranges::stable_sort(idle, std::greater(),
                           [](const IdlePod& pod) { return pod.held - pod.sufficient; });
  return idle;
}

}  // namespace

void add_idle_gpus(DryRun& dry_run, const std::string& name_space, CommandOutput& output) {
  const QueueTree& tree = dry_run.planning().quota().tree();
  CommandOutput::Table& pods = output.add_table(
      "idle_pods", "Held but hardly used",
      {"pod", "queue", "history", "held", "mean", "peak", "peak_mib", "would_do", "hours"});
  std::map<std::string, std::pair<MilliGpu, MilliGpu>> by_queue;
  MilliGpu spare;
  for (const IdlePod& pod : idle_pods_of(dry_run.ledger(), dry_run.engine().object_store())) {
    const PodConstraints& constraints = dry_run.constraints_of(pod.id);
    if (!name_space.empty() && constraints.name_space != name_space) continue;
    const std::string& queue = tree[tree.membership_of(constraints).queue].spec.name;
    pods.rows.push_back({dry_run.name_of(pod.id), queue, sparkline(pod), pod.held, pod.use->mean,
                         pod.use->peak, pod.use->peak_memory.count() / kMebibyte.count(),
                         pod.sufficient, static_cast<double>(pod.use->observed.count()) / 3.6e6});
    by_queue[queue].first += pod.held;
    by_queue[queue].second += pod.sufficient;
    spare += pod.held - pod.sufficient;
  }
  CommandOutput::Table& queues = output.add_table("idle_queues", "Held but hardly used, by queue",
                                                  {"queue", "held", "would_do"});
  for (const auto& [queue, sums] : by_queue) {
    queues.rows.push_back({queue, sums.first, sums.second});
  }
  output.figures.emplace_back("held_idle", spare);
  if (pods.rows.empty()) return;
  output.summary.push_back(fmt::format("Held but hardly used: {} could give back {}.",
                                       count_of(pods.rows.size(), "pod"), in_gpus(spare)));
}

}  // namespace kerf
