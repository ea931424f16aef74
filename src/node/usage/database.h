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

// An SQLite database. After a statement has failed, the others do nothing until take_fault(), so a
// caller can run straight through and ask once.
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

  void run(const std::string& sql, const std::vector<Value>& values = {},
           const std::function<void(const Row&)>& each_row = {});
  // The first column of the last row; zero if there is none.
  std::int64_t number(const std::string& sql, const std::vector<Value>& values = {});

  // It also rolls back an open transaction.
  std::optional<Fault> take_fault();

 private:
  bool check(int status);

  sqlite3* handle_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
  std::optional<Fault> fault_;
};

}  // namespace kerf
