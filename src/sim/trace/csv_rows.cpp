#include "sim/trace/csv_rows.h"

#include <algorithm>
#include <vector>

#include <csv.h>

#include "base/text.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxRowBytes = std::size_t{1} << 20;

// Wraps libcsv, which is fed one line at a time so that the line of each row is known.
class RowParser {
 public:
  RowParser(char separator, bool has_quoting) {
    // sacct separates its cells with "|", and never escapes the quotes in them.
    KERF_CHECK(csv_init(&parser_, separator == '|' ? CSV_REPALL_NL : CSV_STRICT | CSV_REPALL_NL) ==
               0);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    if (!has_quoting) csv_set_quote(&parser_, '\0');
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  bool feed(std::string_view line) {
    if (std::exchange(row_ended_, false)) size_ = 0;
    return feed_bytes(line) && feed_bytes("\n");
  }

  // Returns false while a quoted cell continues on the next line.
  bool row_ended() const { return row_ended_; }
  std::span<const std::string> cells() const { return {cells_.data(), size_}; }

 private:
  bool feed_bytes(std::string_view bytes) {
    return csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_row, this) == bytes.size();
  }

  static void on_cell(void* bytes, std::size_t size, void* context) {
    auto& self = *static_cast<RowParser*>(context);
    if (self.size_ == self.cells_.size()) self.cells_.emplace_back();
    self.cells_[self.size_++] = trimmed({static_cast<const char*>(bytes), size});
  }

  static void on_row(int /*terminator*/, void* context) {
    static_cast<RowParser*>(context)->row_ended_ = true;
  }

  csv_parser parser_{};
  // The strings are reused between rows. The first `size_` belong to the current row.
  std::vector<std::string> cells_;
  std::size_t size_ = 0;
  bool row_ended_ = true;
};

}  // namespace

Result<> for_each_csv_row(const CsvSource& source, const CsvRowVisitor& visit) {
  RowParser parser(source.separator, source.has_quoting);
  std::string_view rest = source.text;
  std::size_t row_line = source.first_line;
  std::size_t row_bytes = 0;
  for (std::size_t line_number = source.first_line; !rest.empty(); ++line_number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (parser.row_ended()) {
      if (line.starts_with("# ")) continue;
      row_line = line_number;
      row_bytes = 0;
    }
    row_bytes += line.size() + 1;
    if (row_bytes > kMaxRowBytes) {
      return bad_input("{}:{}: the row is over the limit of 1 MiB. Is a quote left open?",
                       source.file, row_line);
    }
    if (!parser.feed(line)) {
      return bad_input(
          "{}:{}: a stray quote. Put the whole cell in quotes, and double those in it.",
          source.file, row_line);
    }
    if (parser.row_ended() && !std::ranges::all_of(parser.cells(), &std::string::empty)) {
      KERF_TRY(visit(row_line, parser.cells()));
    }
  }
  if (parser.row_ended()) return {};
  return bad_input("{}:{}: the file ends inside a quoted cell. Is it cut off?", source.file,
                   row_line);
}

}  // namespace kerf
