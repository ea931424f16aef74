#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/decimal.h"

namespace kerf {

// Reads numbers as spreadsheets write them in any country, such as "4000.0", "4000,0", "262,144"
// and "262 144".

// Returns the decimal mark, '.' or ',', if `cell` is a valid number with only one of them.
std::optional<char> decimal_mark_shown_by(std::string_view cell);

// Whether `cell` is a valid number with either decimal mark, as "4.000" is.
bool depends_on_decimal_mark(std::string_view cell);

std::optional<Decimal> parse_cell_number(std::string_view cell, char decimal_mark);

}  // namespace kerf
