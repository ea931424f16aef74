#include "sim/trace/csv_table.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/text.h"
#include "base/units.h"
#include "sim/trace/cell_number.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, 11> kNoValue = {"",     "nan",  "na",  "n/a", "#n/a", "<na>",
                                                       "null", "none", "nil", "-",   "\\n"};

constexpr std::array<std::string_view, 4> kTotalLabels = {"total", "grand total", "sum", "gesamt"};

// Whether a cell is just a label such as "Total" or "Totals:".
bool is_total_label(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  if (cell.ends_with('s') || cell.ends_with('S')) cell.remove_suffix(1);
  return std::ranges::any_of(kTotalLabels, [cell](std::string_view label) {
    return absl::EqualsIgnoreCase(std::string(cell), std::string(label));
  });
}

// R's write.table starts each row with its number, and gives that column no heading.
bool rows_are_numbered(const CsvHeader& header) {
  std::size_t rows = 0;
  const auto check = [&](std::size_t /*line*/, std::span<const std::string> cells) -> Result<> {
    ++rows;
    const bool numbered = cells.size() == header.headings.size() + 1 && !cells.front().empty() &&
                          std::ranges::all_of(cells.front(), absl::ascii_isdigit);
    return numbered ? Result<>() : bad_input("");
  };
  return trimmed(header.body.text).starts_with('"') && for_each_csv_row(header.body, check) &&
         rows > 0;
}

}  // namespace

Result<CsvTable> CsvTable::parse(std::string_view file, std::string_view text,
                                 std::span<const CsvColumn> columns, std::size_t max_rows) {
  CsvHeader header = KERF_TRY(find_csv_header(file, text, columns));
  const std::size_t row_numbers = rows_are_numbered(header) ? 1 : 0;
  CsvTable table;
  table.file_ = file;
  table.columns_ = columns;
  table.headings_ = std::move(header.headings);
  table.positions_ = std::move(header.positions);
  table.separator_ = header.body.separator;
  table.width_ = table.headings_.size();
  while (table.headings_[table.width_ - 1].empty()) --table.width_;

  std::string last_label;
  const auto add = [&](std::size_t line, std::span<const std::string> cells) -> Result<> {
    // Files that were joined with `cat` repeat their header.
    if (std::ranges::equal(cells, table.headings_)) return {};
    if (table.size() == max_rows) {
      return bad_input("{}:{}: the limit is {}.", file, line, count_of(max_rows, "row"));
    }
    cells = cells.subspan(row_numbers);
    const auto label = std::ranges::find_if_not(cells, &std::string::empty);
    last_label = label != cells.end() ? *label : "";
    return table.add_row(line, cells);
  };
  KERF_TRY(for_each_csv_row(header.body, add));
  if (table.ends_with_total(last_label)) table.lines_.pop_back();
  return table;
}

// A spreadsheet's last row of sums would otherwise pass for one more, enormous, node or job. Since
// a pod may be called "total", the row's first number has to be a sum too.
bool CsvTable::ends_with_total(std::string_view first_cell) const {
  if (size() < 2) return false;
  const Row last = (*this)[size() - 1];
  const std::string name = absl::AsciiStrToLower(std::string(last.text(0)));
  const bool is_labelled = is_total_label(first_cell) || is_total_label(name);
  if (!is_labelled &&
      std::ranges::none_of(kTotalLabels, [&](auto word) { return name.starts_with(word); })) {
    return false;
  }
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (columns_[column].numeric && !last.is_missing(column) &&
        !is_total_label(last.text(column))) {
      return ends_with_sum(column);
    }
  }
  // The row has sums only in columns that are not wanted.
  return is_labelled;
}

bool CsvTable::ends_with_sum(std::size_t column) const {
  constexpr std::int64_t kMost = 999'999'999'999'999;
  const auto thousandths = [&](std::size_t row) { return (*this)[row].amount(column, kMost, 3); };
  const auto total = thousandths(size() - 1);
  if (!total) return false;
  WideInt excess = *total;
  bool has_fractions = false;
  for (std::size_t row = 0; row + 1 < size(); ++row) {
    const std::int64_t amount = thousandths(row).value_or(0);
    excess -= amount;
    has_fractions |= amount % 1000 != 0;
  }
  // Each row may have lost up to a thousandth here, and the total may have been rounded to a unit.
  const WideInt tolerance = has_fractions ? 500 + WideInt{size()} : 0;
  return -tolerance <= excess && excess <= tolerance;
}

Result<> CsvTable::add_row(std::size_t line, std::span<const std::string> cells) {
  if (cells.size() < width_) {
    return bad_input("{}:{}: the row is cut off: it has {}, but the header has {}.", file_, line,
                     count_of(cells.size(), "cell"), width_);
  }
  if (cells.size() > headings_.size() &&
      !std::ranges::all_of(cells.subspan(headings_.size()), &std::string::empty)) {
    return bad_input("{}:{}: the row has {} cells, but the header has {}. Does a cell need quotes?",
                     file_, line, cells.size(), headings_.size());
  }
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (const auto position = positions_[column]) {
      cells_ += cells[*position];
      if (!decimal_mark_ && columns_[column].numeric) {
        decimal_mark_ = decimal_mark_shown_by(cells[*position]);
      }
    }
    cell_starts_.push_back(static_cast<std::uint32_t>(cells_.size()));
  }
  lines_.push_back(line);
  return {};
}

std::string_view CsvTable::Row::text(std::size_t column) const {
  const std::size_t cell = (index_ * table_->columns_.size()) + column;
  const std::uint32_t start = table_->cell_starts_[cell];
  return std::string_view(table_->cells_).substr(start, table_->cell_starts_[cell + 1] - start);
}

bool CsvTable::Row::is_missing(std::size_t column) const {
  return std::ranges::count(kNoValue, absl::AsciiStrToLower(std::string(text(column)))) > 0;
}

Result<Decimal::Whole> CsvTable::Row::number(std::size_t column, std::int64_t most, int tens,
                                             int twos) const {
  const std::string_view cell = text(column);
  const auto refuse = [&](std::string_view cause) {
    return reject(column, fmt::format("is {}, {}", in_quotes(cell), cause));
  };
  // Where commas separate cells, a comma in a number is no decimal mark.
  const bool commas_group = table_->separator_ == ',' && cell.find(',') != std::string_view::npos;
  if (!table_->decimal_mark_ && !commas_group && depends_on_decimal_mark(cell)) {
    return refuse("which could have decimals or thousands. Save numbers as plain digits.");
  }
  const auto number = parse_cell_number(cell, table_->decimal_mark_.value_or('.'));
  if (!number && cell.empty()) return reject(column, "is empty, but it needs a number.");
  if (!number) return refuse("not a number.");
  if (number->is_negative()) return refuse("but it cannot be negative.");
  const auto whole = number->scaled();
  if (!whole || whole->magnitude > most) return refuse(fmt::format("but the limit is {}.", most));
  return tens + twos == 0 ? *whole : *number->scaled(tens, twos);
}

Result<std::int64_t> CsvTable::Row::count(std::size_t column, std::int64_t most) const {
  const Decimal::Whole whole = KERF_TRY(number(column, most, 0, 0));
  if (!whole.has_fraction) return whole.magnitude;
  return reject(column, fmt::format("is {}, not a whole number.", in_quotes(text(column))));
}

Result<std::int64_t> CsvTable::Row::amount(std::size_t column, std::int64_t most, int tens,
                                           int twos) const {
  return KERF_TRY(number(column, most, tens, twos)).magnitude;
}

Failure CsvTable::Row::reject(std::size_t column, std::string_view cause) const {
  return bad_input("{}:{}: {} {}", table_->file_, line(), table_->columns_[column].name, cause);
}

}  // namespace kerf
