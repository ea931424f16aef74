#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerf {

struct Finding {
  enum class Verdict : std::uint8_t { kPassed, kFailed, kNotTried };

  std::string subject;
  Verdict verdict = Verdict::kNotTried;
  std::string detail;
};

// What `kerf-agent check` prints.
std::string findings_json(const std::vector<Finding>& findings);
std::string findings_table(const std::vector<Finding>& findings);

}  // namespace kerf
