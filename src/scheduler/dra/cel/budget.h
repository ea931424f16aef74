#pragma once

#include <cstddef>
#include <utility>

#include "base/error.h"

namespace kerf::cel {

// The limits on a selector's length, nesting and cost. Reading kBytesPerStep bytes costs one step.
constexpr std::size_t kMaxBytes = 10'240;
constexpr std::size_t kMaxDepth = 100;
constexpr std::size_t kMaxSteps = 1'000'000;
constexpr std::size_t kBytesPerStep = 10;

// The CEL interpreter has two kinds of error. bad_input() makes an error that Kubernetes gives too,
// and that an expression may absorb, as in `error || true`. unsupported() makes a fatal error:
// Kubernetes' answer is unknown, so nothing may absorb it.
template <typename... Args>
Failure unsupported(fmt::format_string<Args...> what, Args&&... args) {
  return failed("Kerf does not support {}", fmt::format(what, std::forward<Args>(args)...));
}

inline bool is_fatal(const Error& error) { return error.kind == Error::Kind::kFailed; }

// Counts the steps of one compilation or evaluation. The limit bounds memory as well as time.
class Budget {
 public:
  Result<> spend(std::size_t steps) {
    if (steps > left_) return unsupported("a selector that costs more than a million steps");
    left_ -= steps;
    return {};
  }

  std::size_t spent() const { return kMaxSteps - left_; }

 private:
  std::size_t left_ = kMaxSteps;
};

}  // namespace kerf::cel
