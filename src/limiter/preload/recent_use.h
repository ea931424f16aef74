#pragma once

#include <algorithm>
#include <cstdint>

#include "limiter/preload/system.h"

namespace kerf::limit {

// GPU time that fades with a time constant of one second. So a tenant that has had a steady part of
// the GPU has that part of a second. It fits in one word, which processes update without a lock.
class RecentUse {
 public:
  RecentUse(std::uint64_t word, Nanos time) : tick_(static_cast<std::uint32_t>(time / kTick)) {
    const auto written = static_cast<std::uint32_t>(word >> 32);
    const auto age = static_cast<std::int32_t>(tick_ - written);
    // Another process may have read the clock a little later. More than that is an earlier boot.
    if (age < 0 && age > -kTicksPerSecond) tick_ = written;
    const double seconds = (tick_ - written) / double{kTicksPerSecond};
    double factor = std::max(1 - (seconds / 1024), 0.0);
    for (int i = 0; i < 10; ++i) factor *= factor;
    micros_ = static_cast<std::uint32_t>(word) * factor;
  }

  // It is 1 for a tenant that has had just its share.
  double level(int milli) const { return micros_ / (1000.0 * milli); }

  void add(Nanos time) {
    micros_ = std::clamp(micros_ + (static_cast<double>(time) / 1000), 0.0, 4e9);
  }
  void forgive_beyond(int milli) { micros_ = std::min(micros_, 1000.0 * milli); }

  std::uint64_t word() const {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative, and there is no libm.
    return std::uint64_t{tick_} << 32 | static_cast<std::uint32_t>(micros_ + 0.5);
  }

 private:
  static constexpr Nanos kTick = kMillisecond;
  static constexpr std::int32_t kTicksPerSecond = 1000;

  std::uint32_t tick_;
  double micros_ = 0;
};

}  // namespace kerf::limit
