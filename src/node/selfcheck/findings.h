#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerf {

// The result of one of the checks of `kerf-agent check`.
struct Finding {
  enum class Verdict : std::uint8_t { kPassed, kFailed, kNotTried };

  std::string subject;
  Verdict verdict = Verdict::kNotTried;
  std::string detail;
};

// The two forms in which `kerf-agent check` prints its findings.
std::string findings_json(const std::vector<Finding>& findings);
std::string findings_table(const std::vector<Finding>& findings);

}  // namespace kerf
