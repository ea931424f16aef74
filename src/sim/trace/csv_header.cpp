#include "sim/trace/csv_header.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace kerf {
namespace {

constexpr std::size_t kLinesSearched = 100;

std::string letters_of(std::string_view heading) {
  std::string letters;
  for (const char c : heading) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte)) letters += absl::ascii_tolower(byte);
  }
  return letters;
}

std::vector<std::string> split_line(std::string_view line, char separator) {
  if (line.starts_with('#')) line.remove_prefix(1);  // NumPy writes its header as a comment.
  std::vector<std::string> headings;
  const auto keep = [&headings](std::size_t /*line*/, std::span<const std::string> cells) {
    headings.assign(cells.begin(), cells.end());
    return Result<>();
  };
  if (!for_each_csv_row({.text = line, .separator = separator}, keep)) headings.clear();
  return headings;
}

std::size_t count_named(std::span<const CsvColumn> columns, std::span<const std::string> headings) {
  return static_cast<std::size_t>(std::ranges::count_if(columns, [&](const CsvColumn& column) {
    return std::ranges::any_of(headings, [&](const auto& text) { return column.is_called(text); });
  }));
}

std::string list_of_required(std::span<const CsvColumn> columns) {
  std::vector<std::string_view> names;
  for (const CsvColumn& column : columns) {
    if (column.required) names.push_back(column.name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

Result<> locate_columns(CsvHeader& header, std::span<const CsvColumn> columns) {
  const std::size_t line = header.body.first_line - 1;
  for (const CsvColumn& column : columns) {
    std::optional<std::size_t> position;
    for (std::size_t i = 0; i < header.headings.size(); ++i) {
      if (!column.is_called(header.headings[i])) continue;
      if (position) {
        return bad_input("{}:{}: columns {} and {} are both {}. Remove one.", header.body.file,
                         line, *position + 1, i + 1, column.name);
      }
      position = i;
    }
    if (!position && column.required) {
      return bad_input("{}:{}: the column {} is missing. The header needs {}.", header.body.file,
                       line, column.name, list_of_required(columns));
    }
    header.positions.push_back(position);
  }
  return {};
}

}  // namespace

bool CsvColumn::is_called(std::string_view heading) const {
  const std::string letters = letters_of(heading);
  // A heading in another script has no such letters.
  if (letters.empty()) return !heading.empty() && heading == name;
  return letters == letters_of(name) || letters == letters_of(other_name);
}

std::optional<CsvHeader> likeliest_csv_header(std::string_view file, std::string_view text,
                                              std::span<const CsvColumn> columns) {
  CsvHeader best;
  std::size_t most_named = 0;
  for (std::size_t number = 1; number <= kLinesSearched && !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    ++number;
    for (const char separator : {',', ';', '\t', '|', ' '}) {
      if (most_named == columns.size()) break;
      std::vector<std::string> headings = split_line(line, separator);
      const std::size_t named = count_named(columns, headings);
      // R's write.table separates by spaces and quotes its headings. A title does not.
      const bool prose = separator == ' ' && !line.starts_with('"');
      if (named > most_named && !prose) {
        most_named = named;
        // sacct never quotes a cell, but a job's name may start with a quote.
        const bool is_sacct = separator == '|' && line.find('"') == std::string_view::npos &&
                              line.find("Submit") != std::string_view::npos;
        best = {{file, text, number, separator, !is_sacct}, std::move(headings)};
      }
    }
  }
  return most_named > 0 ? std::optional(std::move(best)) : std::nullopt;
}

Result<CsvHeader> find_csv_header(std::string_view file, std::string_view text,
                                  std::span<const CsvColumn> columns) {
  std::optional<CsvHeader> header = likeliest_csv_header(file, text, columns);
  if (!header) {
    return bad_input("{}:1: there is no header. The file needs one with {}.", file,
                     list_of_required(columns));
  }
  KERF_TRY(locate_columns(*header, columns));
  return std::move(*header);
}

}  // namespace kerf
