#pragma once

#include <algorithm>
#include <cstdint>

#include "limiter/preload/system.h"

namespace kerf::limit {

// The GPU time that a share has used, decaying exponentially with a time constant of one second. A
// share that steadily uses 30% of the GPU therefore has a value of 0.3 seconds. The value and its
// timestamp are packed in one word, which processes update without a lock.
class RecentUse {
 public:
  // Unpacks `word` and decays its value up to `time`.
  RecentUse(std::uint64_t word, Nanos time) : tick_(static_cast<std::uint32_t>(time / kTick)) {
    const auto written = static_cast<std::uint32_t>(word >> 32);
    const auto age = static_cast<std::int32_t>(tick_ - written);
    // Another process may have read the clock slightly later. A timestamp further ahead than that
    // is from before a reboot.
    if (age < 0 && age > -kTicksPerSecond) tick_ = written;
    const double seconds = (tick_ - written) / double{kTicksPerSecond};
    // Approximates exp(-seconds) as (1 - seconds / 1024) to the power of 1024, since there is no
    // libm.
    double factor = std::max(1 - (seconds / 1024), 0.0);
    for (int i = 0; i < 10; ++i) factor *= factor;
    micros_ = static_cast<std::uint32_t>(word) * factor;
  }

  // Returns the use relative to a share of `milli` thousandths: 1 means exactly the share.
  double level(int milli) const { return micros_ / (1000.0 * milli); }

  void add(Nanos time) {
    micros_ = std::clamp(micros_ + (static_cast<double>(time) / 1000), 0.0, 4e9);
  }
  // Caps the value at level 1.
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
