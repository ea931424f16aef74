#include "scheduler/scoring/typical_pods.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace kerf {

WorkloadMix typical_pods(const WorkloadMix& mix) {
  WorkloadMix merged;
  std::int64_t total = 0;
  for (const auto& [request, count] : mix) {
    merged[{
        .cpu = request.cpu, .gpu = request.gpu, .models = request.models, .pool = request.pool}] +=
        count;
    total += count;
  }

  std::vector<const WorkloadMix::value_type*> ranked;
  for (const auto& entry : merged) ranked.push_back(&entry);
  std::ranges::sort(ranked, std::greater(), [](const WorkloadMix::value_type* entry) {
    const auto& [request, count] = *entry;
    return std::tie(count, request.cpu, request.gpu.each, request.gpu.count, request.models,
                    request.pool);
  });

  WorkloadMix typical;
  std::int64_t covered = 0;
  for (const WorkloadMix::value_type* entry : ranked) {
    if (100 * covered >= 95 * total) break;
    typical.insert(*entry);
    covered += entry->second;
  }
  return typical;
}

}  // namespace kerf
