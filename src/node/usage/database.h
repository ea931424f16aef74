#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;       // NOLINT(readability-identifier-naming)
struct sqlite3_stmt;  // NOLINT(readability-identifier-naming)

namespace kerf {

// A thin wrapper of an SQLite connection. After one statement fails, later statements do nothing
// until take_fault() is called, so a caller can run a series of statements and check once.
class Database {
 public:
  using Value = std::variant<std::optional<std::int64_t>, std::string>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::optional<std::int64_t> number(std::size_t column) const;
    std::string text(std::size_t column) const;

   private:
    sqlite3_stmt* statement_;
  };

  struct Fault {
    enum class Kind : std::uint8_t { kCorrupt, kFull, kOther };

    Kind kind = Kind::kOther;
    std::string message;
  };

  Database(const std::string& path, bool read_only);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Runs one statement with `values` bound to its parameters, and passes each result row to
  // `each_row`.
  void run(const std::string& sql, const std::vector<Value>& values = {},
           const std::function<void(const Row&)>& each_row = {});
  // Runs a query, and returns the first column of its last row, or zero if there is no row.
  std::int64_t number(const std::string& sql, const std::vector<Value>& values = {});

  // Returns and clears the first failure, if any. After a failure, an open transaction is rolled
  // back.
  std::optional<Fault> take_fault();

 private:
  bool check(int status);

  sqlite3* handle_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;  // Prepared statements, by their SQL.
  std::optional<Fault> fault_;
};

}  // namespace kerf
