#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace kerf::cel {

// A version according to semver.org 2.0.0. Build metadata is validated and then dropped, since no
// comparison uses it.
class Version {
 public:
  static Result<Version> parse(std::string_view text);
  // Also accepts a leading "v", leading zeros, and a missing minor or patch number.
  static Result<Version> parse_loosely(std::string_view text);

  // Returns the major (0), minor (1) or patch (2) number.
  std::uint64_t number(std::size_t index) const { return numbers_.at(index); }

  // Returns -1, 0 or 1.
  int compare(const Version& other) const;

  // Returns how many bytes a comparison may have to read.
  std::size_t size() const { return pre_release_ ? pre_release_->size() : 0; }

 private:
  std::array<std::uint64_t, 3> numbers_{};
  std::shared_ptr<const std::string> pre_release_;
};

}  // namespace kerf::cel
