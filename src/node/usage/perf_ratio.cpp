#include "node/usage/perf_ratio.h"

#include <cerrno>
#include <cstddef>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"

namespace kerf {

const PerfRatio::Event PerfRatio::kCycles{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES};
const PerfRatio::Event PerfRatio::kInstructions{PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS};

std::unique_ptr<PerfRatio> PerfRatio::open(Event numerator, Event denominator,
                                           const std::string& cgroup_folder) {
  const int cgroup =
      cgroup_folder.empty() ? -1 : ::open(cgroup_folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (cgroup < 0 && !cgroup_folder.empty()) return nullptr;
  const absl::Cleanup closer = [cgroup] { close(cgroup); };
  const auto flags = PERF_FLAG_FD_CLOEXEC | (cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
  auto ratio = std::make_unique<PerfRatio>();
  for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    // Events in one group are counted at the same times, so their ratio is right even when the
    // kernel multiplexes the hardware counters.
    int leader = -1;
    for (const Event event : {numerator, denominator}) {
      perf_event_attr attributes{
          .type = event.type, .size = sizeof(perf_event_attr), .config = event.config};
      const auto descriptor =
          static_cast<int>(syscall(SYS_perf_event_open, &attributes, cgroup, cpu, leader, flags));
      if (descriptor < 0 && errno == ENODEV && leader < 0) break;  // The CPU is offline.
      if (descriptor < 0) return nullptr;
      ratio->descriptors_.push_back(leader = descriptor);
    }
  }
  return ratio->descriptors_.empty() ? nullptr : std::move(ratio);
}

PerfRatio::~PerfRatio() {
  for (const int descriptor : descriptors_) close(descriptor);
}

std::optional<std::int64_t> PerfRatio::take() {
  std::array<std::uint64_t, 2> sums{};
  for (std::size_t i = 0; i < descriptors_.size(); ++i) {
    std::uint64_t count = 0;
    if (read(descriptors_[i], &count, sizeof count) == sizeof count) sums[i % 2] += count;
  }
  const auto last = std::exchange(last_sums_, sums);
  if (sums[1] <= last[1] || sums[0] < last[0]) return std::nullopt;
  return static_cast<std::int64_t>(WideInt{sums[0] - last[0]} * 1000 / (sums[1] - last[1]));
}

}  // namespace kerf
