#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/decimal.h"
#include "base/error.h"
#include "sim/trace/csv_header.h"

namespace kerf {

// The wanted columns of a CSV file, read tolerantly so that files saved by spreadsheets, pandas and
// R work. A column is addressed by its index in the list given to parse(). Errors name the file and
// the line, and the column if they concern one cell.
class CsvTable {
 public:
  class Row {
   public:
    std::size_t line() const { return table_->lines_[index_]; }

    std::string_view text(std::size_t column) const;
    // Whether the cell is empty, or has what pandas, R, Excel or SQL write for "no value".
    bool is_missing(std::size_t column) const;
    // Reads a whole number from 0 to `most`.
    Result<std::int64_t> count(std::size_t column, std::int64_t most) const;

    // Reads a number from 0 to `most`, multiplies it by 10^tens and 2^twos, and rounds down.
    //
    // REQUIRES: `most`, so scaled, is below 10^18.
    Result<std::int64_t> amount(std::size_t column, std::int64_t most, int tens,
                                int twos = 0) const;

    // Makes an error for a cell. `cause` is worded to follow the column's name in a sentence.
    Failure reject(std::size_t column, std::string_view cause) const;

   private:
    friend class CsvTable;
    Row(const CsvTable& table, std::size_t index) : table_(&table), index_(index) {}

    Result<Decimal::Whole> number(std::size_t column, std::int64_t most, int tens, int twos) const;

    const CsvTable* table_;
    std::size_t index_;
  };

  // REQUIRES: `columns` outlives the table, starts with the column that names a row, and includes a
  // numeric column.
  static Result<CsvTable> parse(std::string_view file, std::string_view text,
                                std::span<const CsvColumn> columns, std::size_t max_rows);

  std::size_t size() const { return lines_.size(); }
  Row operator[](std::size_t index) const { return {*this, index}; }

  bool has(std::size_t column) const { return positions_[column].has_value(); }
  const std::vector<std::string>& headings() const { return headings_; }

 private:
  Result<> add_row(std::size_t line, std::span<const std::string> cells);
  // `first_cell` is the last row's first cell that is not empty, in any column of the file.
  bool ends_with_total(std::string_view first_cell) const;
  bool ends_with_sum(std::size_t column) const;

  std::string file_;
  std::span<const CsvColumn> columns_;
  std::vector<std::string> headings_;
  std::vector<std::optional<std::size_t>> positions_;
  std::size_t width_ = 0;  // The number of headings up to the last one that is not empty.
  char separator_ = ',';
  std::optional<char> decimal_mark_;

  std::string cells_;  // The text of all wanted cells, concatenated row by row.
  std::vector<std::uint32_t> cell_starts_{0};  // Each cell's offset in `cells_`, then the end.
  std::vector<std::size_t> lines_;
};

}  // namespace kerf
