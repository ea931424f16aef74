#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "model/request.h"

namespace kerf {

// The amounts by which a job can be harder to place than an otherwise equal one. In each of them,
// more is harder.
class JobSize {
 public:
  JobSize() = default;
  // `members` is how many pods with this request have to be placed together.
  JobSize(const Request& request, std::size_t members, std::optional<Millis> run_time,
          std::int32_t priority);

  // Whether this size is at least `other` in every amount.
  bool covers(const JobSize& other) const {
    return std::ranges::equal(amounts_, other.amounts_, std::greater_equal());
  }

  // Reduces each amount to that of `other`, where that is less.
  void reduce_to(const JobSize& other) {
    for (std::size_t i = 0; i < kAmounts; ++i) {
      amounts_[i] = std::min(amounts_[i], other.amounts_[i]);
    }
  }

  // Overwrites the amounts of `request` with this size's.
  void apply_to(Request& request) const;
  std::optional<Millis> run_time() const;
  std::int64_t members() const { return amounts_[kMembers]; }
  std::int32_t priority() const { return static_cast<std::int32_t>(-amounts_[kNegatedPriority]); }

 private:
  enum Position : std::uint8_t {
    kCpu,
    kMemory,
    kGpuCompute,
    kGpuMemory,
    kGpuMemoryPart,
    kMembers,
    kRunTime,
    kNegatedPriority,
    kAmounts
  };

  std::array<std::int64_t, kAmounts> amounts_{};
};

// The request with each amount of a JobSize reduced to the least of its kind. Requests for which
// this is equal form a "family": they differ only in size.
Request family_of(Request request);

}  // namespace kerf
