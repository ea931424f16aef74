#include "tools/explain/command_output.h"

#include <algorithm>
#include <span>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "base/text_table.h"

namespace kerf {
namespace {

// Rounds to three decimals, and drops trailing zeros.
std::string plain_number(double number) {
  std::string text = fmt::format("{:.3f}", number);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text == "-0" ? "0" : text;
}

template <typename Quote>
std::string format_cell(const Cell& cell, Quote quote, const char* if_empty) {
  if (const std::string* text = cell.text()) return quote(*text);
  return cell.number() != nullptr ? plain_number(*cell.number()) : if_empty;
}

// A number gets the same digits as in the other outputs, so a whole number has no fraction.
JsonValue cell_as_json(const Cell& cell) {
  if (const std::string* text = cell.text()) return *text;
  if (cell.number() == nullptr) return nullptr;
  return JsonValue::parse(plain_number(*cell.number()), nullptr, /*allow_exceptions=*/false);
}

std::string table_as_text(const CommandOutput::Table& table, std::size_t max_rows) {
  std::vector<TableRow> rows(1);
  const std::size_t width = table.columns.size() - table.columns_only_for_programs;
  for (std::string heading : std::span(table.columns).first(width)) {
    std::ranges::replace(heading, '_', ' ');
    rows.front().push_back(absl::AsciiStrToUpper(heading));
  }
  const std::size_t shown = std::min(max_rows, table.rows.size());
  std::size_t text_columns = 0;
  for (const std::vector<Cell>& cells : std::span(table.rows).first(shown)) {
    TableRow& row = rows.emplace_back();
    for (const Cell& cell : std::span(cells).first(width)) {
      row.push_back(format_cell(cell, printable, "-"));
      if (cell.text() != nullptr) text_columns = std::max(text_columns, row.size());
    }
  }
  std::string text = '\n' + table.title + '\n' + align_table(rows, text_columns);
  if (shown == table.rows.size()) return text;
  return text +
         fmt::format("{}, which --all shows.\n", count_of(table.rows.size() - shown, "more row"));
}

}  // namespace

std::string output_as_text(const CommandOutput& output, std::size_t max_rows) {
  std::string text;
  for (const std::string& sentence : output.summary) text += printable(sentence) + '\n';
  for (const CommandOutput::Table& table : output.tables) {
    if (!table.rows.empty()) text += table_as_text(table, max_rows);
  }
  return text;
}

std::string output_as_json(const CommandOutput& output) {
  JsonValue json = {{"version", 1}, {"kind", output.kind}, {"summary", output.summary}};
  for (const auto& [key, cell] : output.figures) json[key] = cell_as_json(cell);
  for (const CommandOutput::Table& table : output.tables) {
    JsonValue& rows = json[table.key] = JsonValue::array();
    for (const std::vector<Cell>& cells : table.rows) {
      JsonValue& row = rows.emplace_back(JsonValue::object());
      for (std::size_t i = 0; i < cells.size(); ++i) row[table.columns[i]] = cell_as_json(cells[i]);
    }
  }
  return to_json_text(json) + '\n';
}

std::string output_as_csv(const CommandOutput& output) {
  CommandOutput::Table figures{"figures", "", {}, {{}}};
  for (const auto& [key, cell] : output.figures) {
    figures.columns.push_back(key);
    figures.rows.front().push_back(cell);
  }
  std::vector<const CommandOutput::Table*> tables;
  if (!output.figures_are_totals) tables.push_back(&figures);
  for (const CommandOutput::Table& table : output.tables) tables.push_back(&table);
  std::vector<std::string> columns{"table"};
  for (const CommandOutput::Table* table : tables) {
    for (const std::string& column : table->columns) {
      if (std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  }
  std::string text = fmt::format("{}\n", fmt::join(columns, ","));
  for (const CommandOutput::Table* table : tables) {
    for (const std::vector<Cell>& row : table->rows) {
      std::vector<std::string> cells(columns.size());
      cells.front() = table->key;
      for (std::size_t i = 0; i < row.size(); ++i) {
        const auto position = std::ranges::find(columns, table->columns[i]) - columns.begin();
        cells[static_cast<std::size_t>(position)] = format_cell(row[i], csv_text, "");
      }
      text += fmt::format("{}\n", fmt::join(cells, ","));
    }
  }
  return text;
}

std::string in_gpus(MilliGpu amount) {
  const std::string fraction =
      plain_number(static_cast<double>(amount.count() % 1000) / 1000).substr(1);
  return with_commas(amount.count() / 1000) + fraction + (amount == kWholeGpu ? " GPU" : " GPUs");
}

}  // namespace kerf
