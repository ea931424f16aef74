#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace kerf {

// CSV text, with the file name and line number that error messages need.
struct CsvSource {
  std::string_view file;
  std::string_view text;  // UTF-8 with "\n" line ends, as decode_text() returns it.
  std::size_t first_line = 1;
  char separator = ',';
  bool has_quoting = true;  // If not, a quote is a character like any other.
};

using CsvRowVisitor = std::function<Result<>(std::size_t line, std::span<const std::string> cells)>;

// Calls `visit` with the trimmed cells of every row, and stops at the first error. Blank rows and
// comment lines, which start with "# ", are left out.
Result<> for_each_csv_row(const CsvSource& source, const CsvRowVisitor& visit);

}  // namespace kerf
