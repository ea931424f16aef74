#include "node/usage/sample.h"

#include <algorithm>

namespace kerf {

std::optional<Sample> Sample::between(const Counters& before, const Counters& after) {
  const std::int64_t millis = (after.read_at - before.read_at).count();
  if (millis <= 0 || after.cpu_micros < before.cpu_micros) return std::nullopt;
  const auto growth = [](std::optional<std::int64_t> from, std::optional<std::int64_t> to) {
    return from && to && *to >= *from ? std::optional(*to - *from) : std::nullopt;
  };
  Sample sample;
  sample[kCpu] = (after.cpu_micros - before.cpu_micros) / millis;
  // The kernel counts a node's busy time in timer ticks, which a virtual machine misses while its
  // host is busy, but counts idle time by the clock. All time that was not idle counts as used,
  // since it cannot be given to batch pods.
  const auto idle = growth(before.idle_micros, after.idle_micros);
  if (idle && before.cpus == after.cpus) {
    sample[kCpu] = std::max(sample[kCpu].value_or(0), (1000 * after.cpus) - (*idle / millis));
  }
  sample[kMemory] = after.memory.count() / 1024;
  if (const auto periods = growth(before.periods, after.periods)) {
    sample[kThrottled] = 1000 *
                         growth(before.throttled_periods, after.throttled_periods).value_or(0) /
                         std::max<std::int64_t>(*periods, 1);
  }
  for (std::size_t i = 0; i < after.stalled_micros.size(); ++i) {
    if (const auto stalled = growth(before.stalled_micros[i], after.stalled_micros[i])) {
      sample[kCpuPressure + i] = std::min<std::int64_t>(*stalled / millis, 1000);
    }
  }
  return sample;
}

}  // namespace kerf
