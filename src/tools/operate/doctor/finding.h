#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace kerf::doctor {

enum class Status : std::uint8_t {
  kOk,
  kSkipped,  // What the check needs could not be read.
  kWarning,  // Kerf works, but some part may not, or there is something to do before the install.
  kFailure,
};

std::string_view name_of(Status status);

struct Finding {
  Status status = Status::kOk;
  std::string message;
  std::string remedy;  // Empty only with kOk.
  std::string check;   // Is filled in by diagnose().
};

using Findings = std::vector<Finding>;

// For a check that lacks `what`, such as "the nodes", because of `error`.
Finding skipped(std::string_view what, const Error& error);

// The first few of `names` for a sentence, such as "a, b, c and 9 more".
std::string some_of(const std::vector<std::string>& names, std::size_t max_shown = 5);

}  // namespace kerf::doctor
