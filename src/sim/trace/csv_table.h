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

// The wanted columns of a CSV file as people really save it. Columns are addressed by their place
// in the list given to parse(), and every error names the file, the line and the column.
class CsvTable {
 public:
  class Row {
   public:
    std::size_t line() const { return table_->lines_[index_]; }

    std::string_view text(std::size_t column) const;
    // Whether the cell is empty, or has what pandas, R, Excel or SQL write for "no value".
    bool is_missing(std::size_t column) const;
    // A whole number from 0 to `most`.
    Result<std::int64_t> count(std::size_t column, std::int64_t most) const;

    // A number from 0 to `most`, times 10^tens and 2^twos, and without what is left of its
    // fraction. REQUIRES: `most`, so scaled, is below 10^18.
    Result<std::int64_t> amount(std::size_t column, std::int64_t most, int tens,
                                int twos = 0) const;

    // `cause` follows the column's name in a sentence.
    Failure reject(std::size_t column, std::string_view cause) const;

   private:
    friend class CsvTable;
    Row(const CsvTable& table, std::size_t index) : table_(&table), index_(index) {}

    Result<Decimal::Whole> number(std::size_t column, std::int64_t most, int tens, int twos) const;

    const CsvTable* table_;
    std::size_t index_;
  };

  // `columns` must outlive the table, start with the one that names a row, and have a numeric one.
  static Result<CsvTable> parse(std::string_view file, std::string_view text,
                                std::span<const CsvColumn> columns, std::size_t max_rows);

  std::size_t size() const { return lines_.size(); }
  Row operator[](std::size_t index) const { return {*this, index}; }

  bool has(std::size_t column) const { return positions_[column].has_value(); }
  const std::vector<std::string>& headings() const { return headings_; }

 private:
  Result<> add_row(std::size_t line, std::span<const std::string> cells);
  bool ends_with_total() const;

  std::string file_;
  std::span<const CsvColumn> columns_;
  std::vector<std::string> headings_;
  std::vector<std::optional<std::size_t>> positions_;
  std::size_t width_ = 0;  // Up to the last heading that is not empty.
  char separator_ = ',';
  std::optional<char> decimal_mark_;

  std::string cells_;                          // Row after row, with nothing between.
  std::vector<std::uint32_t> cell_starts_{0};  // One more than there are cells.
  std::vector<std::size_t> lines_;
};

}  // namespace kerf
