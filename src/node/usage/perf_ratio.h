#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kerf {

// Measures the ratio of two of the kernel's performance events, such as cycles per instruction,
// summed over all CPUs.
class PerfRatio {
 public:
  struct Event {
    std::uint32_t type = 0;
    std::uint64_t config = 0;
  };
  static const Event kCycles;
  static const Event kInstructions;

  // Starts counting for the cgroup in `cgroup_folder`, or for the whole node if that is empty.
  // Returns null if the counters are not available.
  static std::unique_ptr<PerfRatio> open(Event numerator, Event denominator,
                                         const std::string& cgroup_folder);

  PerfRatio() = default;
  PerfRatio(const PerfRatio&) = delete;
  PerfRatio& operator=(const PerfRatio&) = delete;
  ~PerfRatio();

  // Returns the ratio since the last call, in thousandths, or nullopt if nothing ran.
  std::optional<std::int64_t> take();

 private:
  std::vector<int> descriptors_;  // For each CPU, the numerator's and then the denominator's.
  std::array<std::uint64_t, 2> last_sums_{};
};

}  // namespace kerf
