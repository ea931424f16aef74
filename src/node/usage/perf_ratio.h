#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kerf {

// Counts two of the kernel's performance events on every CPU, from when it is made.
class PerfRatio {
 public:
  struct Event {
    std::uint32_t type = 0;
    std::uint64_t config = 0;
  };
  static const Event kCycles;
  static const Event kInstructions;

  // Of the cgroup in that folder, or with none, of the whole node. Null where there are no such
  // counters.
  static std::unique_ptr<PerfRatio> open(Event above, Event below,
                                         const std::string& cgroup_folder);

  PerfRatio() = default;
  PerfRatio(const PerfRatio&) = delete;
  PerfRatio& operator=(const PerfRatio&) = delete;
  ~PerfRatio();

  // In thousandths, since the last call. Absent if nothing ran.
  std::optional<std::int64_t> take();

 private:
  std::vector<int> descriptors_;  // For each CPU, the one above and the one below.
  std::array<std::uint64_t, 2> last_sums_{};
};

}  // namespace kerf
