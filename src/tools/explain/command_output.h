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

// Nothing, a text or a number.
class Cell {
 public:
  Cell() = default;
  // Not explicit, so that a row is written as a plain list.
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

// What a command has found, in a form that each output can be made of.
struct CommandOutput {
  struct Table {
    std::string key;
    std::string title;
    std::vector<std::string> columns;
    std::vector<std::vector<Cell>> rows;
  };

  Table& add_table(std::string key, std::string title, std::vector<std::string> columns) {
    return tables.emplace_back(Table{std::move(key), std::move(title), std::move(columns)});
  }

  std::string kind;
  std::vector<std::string> summary;                   // Sentences.
  std::vector<std::pair<std::string, Cell>> figures;  // For programs; people get the summary.
  std::deque<Table> tables;
};

// It leaves out empty tables, and rows past `most_rows`.
std::string output_as_text(const CommandOutput& output, std::size_t max_rows);
std::string output_as_json(const CommandOutput& output);
// All tables as one, whose first column says which each row is of.
std::string output_as_csv(const CommandOutput& output);

// "1 GPU", "2.25 GPUs".
std::string in_gpus(MilliGpu amount);

}  // namespace kerf
