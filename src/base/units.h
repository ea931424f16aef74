#pragma once

#include <compare>
#include <cstdint>
#include <utility>

namespace kerf {

// A whole number of `Unit`s. Amounts of different units are different types, so mixing them does
// not compile.
template <typename Unit>
class Amount {
 public:
  constexpr Amount() = default;
  constexpr explicit Amount(std::int64_t count) : count_(count) {}

  constexpr std::int64_t count() const { return count_; }

  constexpr Amount& operator+=(Amount other) { return *this = *this + other; }
  constexpr Amount& operator-=(Amount other) { return *this = *this - other; }
  friend constexpr Amount operator+(Amount a, Amount b) { return Amount(a.count_ + b.count_); }
  friend constexpr Amount operator-(Amount a, Amount b) { return Amount(a.count_ - b.count_); }
  friend constexpr Amount operator*(Amount a, std::int64_t n) { return Amount(a.count_ * n); }
  friend constexpr auto operator<=>(Amount, Amount) = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Amount amount) {
    return Hash::combine(std::move(hash), amount.count_);
  }

 private:
  std::int64_t count_ = 0;
};

using MilliCpu = Amount<struct MilliCpuUnit>;
using Bytes = Amount<struct ByteUnit>;
using MilliGpu = Amount<struct MilliGpuUnit>;
// A span of time, or a moment counted from an origin that the driver chooses.
using Millis = Amount<struct MillisecondUnit>;

inline constexpr MilliGpu kWholeGpu{1000};
inline constexpr Bytes kMebibyte{std::int64_t{1} << 20};
inline constexpr Bytes kGibibyte = kMebibyte * 1024;

// The first multiple of `of` that is later than `time`.
constexpr Millis next_multiple(Millis time, Millis of) {
  return of * ((time.count() / of.count()) + 1);
}

constexpr double in_seconds(Millis time) { return static_cast<double>(time.count()) / 1000; }

// An integer for sums and products of amounts that could exceed 64 bits.
__extension__ using WideInt = __int128;

}  // namespace kerf
