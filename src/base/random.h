#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace kerf {

// Scrambles a number, in the same way on every platform. Different numbers give different results.
inline std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Seeded random numbers (SplitMix64) that are the same on every platform, which the standard
// library's distributions are not.
class Random {
 public:
  // Each use of a seed draws from its own stream, so that a change to one use does not affect the
  // numbers that the others get.
  enum class Stream : std::uint8_t {
    kNodeOrder,
    kArrivals,
    kPolicy,
    kNodeTypes,
    kPodTypes,
    kUsage,
    kFaults
  };

  Random(std::uint64_t seed, Stream stream) : state_(seed) {
    state_ = next() + static_cast<std::uint64_t>(stream);
    state_ = next();
  }

  // Returns a number that is uniform in [0, limit). REQUIRES: limit > 0.
  std::size_t below(std::size_t limit) {
    // The first 2^64 mod limit values would favour small results.
    const std::uint64_t biased = (0 - std::uint64_t{limit}) % limit;
    std::uint64_t value = next();
    while (value < biased) value = next();
    return value % limit;
  }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t next() { return mix_bits(state_ += 0x9e3779b97f4a7c15); }

  std::uint64_t state_;
};

}  // namespace kerf
