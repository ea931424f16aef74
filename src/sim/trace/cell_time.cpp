#include "sim/trace/cell_time.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/timestamp.h"

namespace kerf {

Result<Millis> read_duration_cell(const CsvTable::Row& row, std::size_t column) {
  constexpr std::int64_t kMaxSeconds = 100'000'000'000;
  const std::string_view text = row.text(column);
  const bool has_units =
      text.find_first_of("0123456789") == 0 && text.find_last_of("hms") == text.size() - 1;
  if (!has_units && text.find(':') == std::string_view::npos) {
    // A tenth of a millisecond is kept for rounding: 2029854.9999999998 is a whole second.
    return Millis((KERF_TRY(row.amount(column, kMaxSeconds, 4)) + 5) / 10);
  }
  const Result<Millis> duration = parse_duration(std::string(text));
  if (duration) return *duration;
  return row.reject(column, fmt::format("is {}, {}", in_quotes(text), duration.error().message));
}

Result<Millis> read_time_cell(const CsvTable::Row& row, std::size_t column) {
  const std::string_view text = row.text(column);
  if (const auto time = parse_date_and_time(text)) return *time;
  Result<Millis> duration = read_duration_cell(row, column);
  if (duration ||
      (text.find_first_of(":/") == std::string_view::npos && std::ranges::count(text, '-') < 2)) {
    return duration;
  }
  return row.reject(column,
                    fmt::format("is {}, not a time. Write it as 2017-10-09 07:01:55, with the "
                                "year first, or in seconds.",
                                in_quotes(text)));
}

Result<std::optional<Millis>> read_optional_time_cell(const CsvTable::Row& row,
                                                      std::size_t column) {
  if (row.is_missing(column) || row.text(column) == "Unknown" || row.text(column) == "NaT") {
    return std::nullopt;
  }
  return KERF_TRY(read_time_cell(row, column));
}

}  // namespace kerf
