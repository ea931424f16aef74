#pragma once

#include <bit>
#include <compare>
#include <cstdint>

#include "model/mig.h"

namespace kerf {

// How many MIG instances are booked on each eighth of one GPU. It is a count and not a set, because
// a nomination overlaps with its victims, and either may be taken away again.
class SliceUse {
 public:
  // A `sign` of -1 takes the instance away.
  void add(MigSlices slices, int sign = 1) {
    for (unsigned rest = slices; rest != 0; rest &= rest - 1) {
      counts_ += static_cast<std::uint64_t>(sign) << (kBitsPerCount * std::countr_zero(rest));
    }
  }

  bool empty() const { return counts_ == 0; }
  bool has_overlap() const { return (counts_ & ~kOneOfEach) != 0; }
  // The slices that hold an instance. REQUIRES: !has_overlap().
  MigSlices used() const {
    // The product gathers the lowest bit of each count in its highest byte.
    return static_cast<MigSlices>((counts_ * 0x0102'0408'1020'4080) >> 56);
  }

  auto operator<=>(const SliceUse&) const = default;

 private:
  static constexpr int kBitsPerCount = 8;
  static constexpr std::uint64_t kOneOfEach = 0x0101'0101'0101'0101;

  std::uint64_t counts_ = 0;
};

}  // namespace kerf
