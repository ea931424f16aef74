#pragma once

#include <cstddef>
#include <optional>

#include "base/units.h"
#include "sim/trace/csv_table.h"

namespace kerf {

// A time that is later than this can only be a date. It is in the year 2001.
inline constexpr Millis kEarliestDate{1'000'000'000'000};

// Reads a number of seconds, or a duration such as "1h30m" or "1-02:00:00".
Result<Millis> read_duration_cell(const CsvTable::Row& row, std::size_t column);

// Reads a date that starts with its year, since any other would be ambiguous, or else a duration.
Result<Millis> read_time_cell(const CsvTable::Row& row, std::size_t column);
// Returns nothing for a cell that has no value, or Slurm's "Unknown".
Result<std::optional<Millis>> read_optional_time_cell(const CsvTable::Row& row, std::size_t column);

}  // namespace kerf
