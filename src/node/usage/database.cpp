#include "node/usage/database.h"

#include <utility>

#include <sqlite3.h>

namespace kerf {

std::optional<std::int64_t> Database::Row::number(std::size_t column) const {
  if (sqlite3_column_type(statement_, static_cast<int>(column)) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_int64(statement_, static_cast<int>(column));
}

std::string Database::Row::text(std::size_t column) const {
  const auto* text =
      reinterpret_cast<const char*>(sqlite3_column_text(statement_, static_cast<int>(column)));
  return text != nullptr ? text : "";
}

Database::Database(const std::string& path, bool read_only) {
  const int flags = read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  if (check(sqlite3_open_v2(path.c_str(), &handle_, flags, nullptr))) {
    sqlite3_busy_timeout(handle_, 1000);
  }
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

bool Database::check(int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return true;
  fault_ = {Fault::Kind::kOther, sqlite3_errmsg(handle_)};
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) fault_->kind = Fault::Kind::kCorrupt;
  if (status == SQLITE_FULL) fault_->kind = Fault::Kind::kFull;
  return false;
}

void Database::run(const std::string& sql, const std::vector<Value>& values,
                   const std::function<void(const Row&)>& each_row) {
  if (fault_) return;
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      !check(sqlite3_prepare_v2(handle_, sql.c_str(), -1, &statement, nullptr))) {
    return;
  }
  int position = 0;
  for (const Value& value : values) {
    ++position;
    if (const auto* text = std::get_if<std::string>(&value)) {
      sqlite3_bind_text(statement, position, text->c_str(), -1, nullptr);
    } else if (const auto& number = std::get<0>(value)) {
      sqlite3_bind_int64(statement, position, *number);
    }
  }
  int status = sqlite3_step(statement);
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
    if (each_row) each_row(Row(statement));
  }
  check(status);
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

std::int64_t Database::number(const std::string& sql, const std::vector<Value>& values) {
  std::int64_t result = 0;
  run(sql, values, [&result](const Row& row) { result = row.number(0).value_or(0); });
  return result;
}

std::optional<Database::Fault> Database::take_fault() {
  if (fault_ && handle_ != nullptr && sqlite3_get_autocommit(handle_) == 0) {
    sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  }
  return std::exchange(fault_, std::nullopt);
}

}  // namespace kerf
