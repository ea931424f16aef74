#pragma once

#include <concepts>
#include <cstddef>
#include <deque>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/units.h"

namespace kerf {

// A value in a command's output: empty, a text or a number.
class Cell {
 public:
  Cell() = default;
  // The constructors are implicit so that a row can be written as a braced list.
  Cell(std::string text) : value_(std::move(text)) {}
  Cell(const char* text) : value_(text) {}
  Cell(double number) : value_(number) {}
  Cell(std::integral auto number) : value_(static_cast<double>(number)) {}
  Cell(MilliGpu gpus) : value_(static_cast<double>(gpus.count()) / 1000) {}

  const std::string* text() const { return std::get_if<std::string>(&value_); }
  const double* number() const { return std::get_if<double>(&value_); }

 private:
  std::variant<std::monostate, std::string, double> value_;
};

// The result of an operator's command, independent of the output format. The functions below render
// it as text, JSON or CSV.
struct CommandOutput {
  struct Table {
    std::string key;    // The table's name in JSON and CSV.
    std::string title;  // The table's heading in text.
    std::vector<std::string> columns;
    std::vector<std::vector<Cell>> rows;
    std::size_t columns_only_for_programs = 0;  // Text leaves out this many at the end.
  };

  Table& add_table(std::string key, std::string title, std::vector<std::string> columns) {
    return tables.emplace_back(Table{std::move(key), std::move(title), std::move(columns)});
  }

  std::string kind;                                   // Names the command in JSON.
  std::vector<std::string> summary;                   // Sentences for people. CSV leaves them out.
  std::vector<std::pair<std::string, Cell>> figures;  // For programs. Text leaves them out.
  std::deque<Table> tables;
  // If so, CSV leaves the figures out, since they would double the sum of each column.
  bool figures_are_totals = false;
};

// Leaves out empty tables, and shows at most `max_rows` rows of each other table.
std::string output_as_text(const CommandOutput& output, std::size_t max_rows);
std::string output_as_json(const CommandOutput& output);
// Merges all tables into one, whose first column names the table that each row belongs to.
std::string output_as_csv(const CommandOutput& output);

// Formats an amount such as "1 GPU" or "2.25 GPUs".
std::string in_gpus(MilliGpu amount);

}  // namespace kerf
