#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace kerf::doctor {

enum class Status : std::uint8_t {
  kOk,
  kSkipped,  // The data that the check needs could not be read.
  kWarning,  // Some part of Kerf may not work, or the install needs some preparation.
  kFailure,
};

std::string_view name_of(Status status);

// One line in the report of `kerf doctor`.
struct Finding {
  Status status = Status::kOk;
  std::string message;
  std::string remedy;  // What to do about it. Empty only with kOk.
  std::string check;   // The name of the check, which diagnose() fills in.
};

using Findings = std::vector<Finding>;

// Returns the finding of a check that could not read `what`, such as "the nodes".
Finding skipped(std::string_view what, const Error& error);

// Joins the first few of `names` for use in a sentence, such as "a, b, c and 9 more".
std::string some_of(const std::vector<std::string>& names, std::size_t max_shown = 5);

}  // namespace kerf::doctor
