#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/trace/csv_rows.h"

namespace kerf {

// A column that a reader wants from a CSV file.
struct CsvColumn {
  std::string_view name;
  std::string_view other_name;
  bool numeric = false;
  bool required = true;

  // Whether a heading names this column. Case, spaces and punctuation are ignored, so "CPU Milli"
  // names cpu_milli.
  bool is_called(std::string_view heading) const;
};

struct CsvHeader {
  CsvSource body;  // The text that follows the header.
  std::vector<std::string> headings;
  std::vector<std::optional<std::size_t>> positions;  // The position of each wanted column.
};

// Finds the header and its separator. The header is the line, among the first hundred, that names
// the most of `columns`. Any lines above it are skipped as a title. It fails unless each column is
// there at most once, and each required one exactly once.
Result<CsvHeader> find_csv_header(std::string_view file, std::string_view text,
                                  std::span<const CsvColumn> columns);
// Finds the header in the same way, but does not locate the columns. Absent if no line names any.
std::optional<CsvHeader> likeliest_csv_header(std::string_view file, std::string_view text,
                                              std::span<const CsvColumn> columns);

}  // namespace kerf
