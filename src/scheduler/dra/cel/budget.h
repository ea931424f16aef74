#pragma once

#include <cstddef>
#include <utility>

#include "base/error.h"

namespace kerf::cel {

constexpr std::size_t kMaxBytes = 10'240;
constexpr std::size_t kMaxDepth = 100;
constexpr std::size_t kMaxSteps = 1'000'000;
constexpr std::size_t kBytesPerStep = 10;

// This folder has two kinds of error. bad_input() is one that Kubernetes gives too, and that CEL
// may get past, as in `error || true`. unsupported() says that Kubernetes' answer is not known, so
// nothing may get past it.
template <typename... Args>
Failure unsupported(fmt::format_string<Args...> what, Args&&... args) {
  return failed("Kerf does not support {}", fmt::format(what, std::forward<Args>(args)...));
}

inline bool is_fatal(const Error& error) { return error.kind == Error::Kind::kFailed; }

// The steps left to one compilation or evaluation. They bound its memory as well as its time.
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
