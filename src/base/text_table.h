#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kerf {

using TableRow = std::vector<std::string>;

// Formats `rows` as a table. The first `text_columns` columns are aligned left, and the rest right.
std::string align_table(const std::vector<TableRow>& rows, std::size_t text_columns);

}  // namespace kerf
