#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/trace/csv_rows.h"

namespace kerf {

struct CsvColumn {
  std::string_view name;
  std::string_view other_name;
  bool numeric = false;
  bool required = true;

  // Ignores case, spaces and punctuation: "CPU Milli" is cpu_milli.
  bool is_called(std::string_view heading) const;
};

struct CsvHeader {
  CsvSource body;  // What follows the header.
  std::vector<std::string> headings;
  std::vector<std::optional<std::size_t>> positions;  // Of each wanted column.
};

// Finds the header and its separator: the line, among the first hundred, that names the most of
// `columns`. Whatever stands above it is a title.
Result<CsvHeader> find_csv_header(std::string_view file, std::string_view text,
                                  std::span<const CsvColumn> columns);

}  // namespace kerf
