#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace kerf {

// Holds weighted values, and sums those above a given value in constant time. Values within about
// 1% of each other count as equal.
class TailTable {
 public:
  struct Tail {
    double weight = 0;
    double weight_over_value = 0;
  };

  TailTable() = default;

  // Takes pairs of a value and its weight. Values of 0 are never counted.
  explicit TailTable(const std::vector<std::pair<double, double>>& weighted) {
    std::int64_t last = -1;
    for (const auto& [value, weight] : weighted) {
      if (value <= 0) continue;
      first_ = last < 0 ? step_of(value) : std::min(first_, step_of(value));
      last = std::max(last, step_of(value));
    }
    if (last < 0) return;
    tails_.resize(static_cast<std::size_t>(last - first_) + 2);
    for (const auto& [value, weight] : weighted) {
      if (value <= 0) continue;
      Tail& tail = tails_[static_cast<std::size_t>(step_of(value) - first_)];
      tail = {tail.weight + weight, tail.weight_over_value + (weight / value)};
    }
    for (std::size_t i = tails_.size() - 1; i > 0; --i) {
      tails_[i - 1].weight += tails_[i].weight;
      tails_[i - 1].weight_over_value += tails_[i].weight_over_value;
    }
  }

  // The sums over all values above `value`. REQUIRES: value >= 0.
  const Tail& above(double value) const {
    const std::int64_t step =
        std::clamp<std::int64_t>(step_of(value) - first_ + 1, 0, std::ssize(tails_) - 1);
    return tails_[static_cast<std::size_t>(step)];
  }

 private:
  // Takes a double's exponent and the first six bits of its mantissa: 64 steps for each doubling.
  static std::int64_t step_of(double value) { return std::bit_cast<std::int64_t>(value) >> 46; }

  std::int64_t first_ = 0;
  std::vector<Tail> tails_ = std::vector<Tail>(1);
};

}  // namespace kerf
