#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace kerf {

// Logs the failures of an operation that is retried. A failure is logged only if its message
// differs from that of the previous attempt.
class RecurringProblem {
 public:
  // Returns whether `result` is a success. A failure is logged as "consequence: message".
  template <typename T>
  bool check(const Result<T>& result, std::string_view consequence) {
    const std::string message = result ? "" : result.error().message;
    if (std::exchange(last_, message) != message && !result) {
      log::warn("{}: {}", consequence, message);
    }
    return result.has_value();
  }

 private:
  std::string last_;
};

}  // namespace kerf
