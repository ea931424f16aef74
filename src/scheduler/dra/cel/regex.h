#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "scheduler/dra/cel/budget.h"

namespace re2 {
class RE2;
}

namespace kerf::cel {

// A compiled regular expression in RE2's syntax, which Go uses too. It is cheap to copy.
class Regex {
 public:
  struct Match {
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  // A pattern that RE2 refuses gives an unsupported() error, because Go accepts a few more.
  static Result<Regex> compile(std::string_view pattern, Budget& budget);

  Result<bool> occurs_in(std::string_view text, Budget& budget) const;

  // Returns the first match that starts at or after `from`. REQUIRES: from <= text.size().
  Result<std::optional<Match>> find(std::string_view text, std::size_t from, Budget& budget) const;

 private:
  Result<> pay_for_scan(std::size_t bytes, Budget& budget) const;

  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace kerf::cel
