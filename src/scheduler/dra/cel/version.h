#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace kerf::cel {

// A version by semver.org 2.0.0. Build metadata is checked and dropped, since nothing compares it.
class Version {
 public:
  static Result<Version> parse(std::string_view text);
  // Also takes a "v" in front, leading zeros, and a missing minor or patch number.
  static Result<Version> parse_loosely(std::string_view text);

  // 0 is the major number, 1 the minor and 2 the patch.
  std::uint64_t number(std::size_t index) const { return numbers_.at(index); }

  // -1, 0 or 1.
  int compare(const Version& other) const;

  // In bytes: what a comparison may have to read.
  std::size_t size() const { return pre_release_ ? pre_release_->size() : 0; }

 private:
  std::array<std::uint64_t, 3> numbers_{};
  std::shared_ptr<const std::string> pre_release_;
};

}  // namespace kerf::cel
