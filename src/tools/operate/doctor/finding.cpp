#include "tools/operate/doctor/finding.h"

#include <algorithm>
#include <array>
#include <span>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

namespace kerf::doctor {

std::string_view name_of(Status status) {
  constexpr std::array kNames = {"ok", "skipped", "warning", "failure"};
  return kNames.at(static_cast<std::size_t>(status));
}

Finding skipped(std::string_view what, const Error& error) {
  return {Status::kSkipped, fmt::format("Cannot check {}: {}", what, error.message),
          "Run it again as a user who may do that, such as a cluster administrator."};
}

std::string some_of(const std::vector<std::string>& names, std::size_t max_shown) {
  const std::size_t shown = std::min(names.size(), max_shown);
  const std::string list = absl::StrJoin(std::span(names).first(shown), ", ");
  return shown == names.size() ? list : fmt::format("{} and {} more", list, names.size() - shown);
}

}  // namespace kerf::doctor
