#include "node/usage/history.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <numeric>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "k8s/fields/timestamp.h"

namespace kerf {
namespace {

using Values = std::vector<Database::Value>;

constexpr std::int64_t kVersion = 1;
constexpr std::int64_t kPageBytes = 4096;
// The write-ahead log is checkpointed when it reaches this many pages.
constexpr std::int64_t kLogPages = 256;
constexpr std::array<std::string_view, 5> kSummaries = {"mean", "p50", "p95", "p99", "peak"};

std::vector<std::string> columns_of_samples() {
  return {Sample::kNames.begin(), Sample::kNames.end()};
}

std::vector<std::string> columns_of_periods() {
  std::vector<std::string> columns;
  for (const std::string_view metric : Sample::kNames) {
    for (const std::string_view summary : kSummaries) {
      columns.push_back(fmt::format("{}_{}", metric, summary));
    }
  }
  return columns;
}

std::string insert_into(std::string_view table, std::size_t values) {
  return fmt::format("INSERT OR REPLACE INTO {} VALUES ({})", table,
                     fmt::join(std::vector<char>(values, '?'), ","));
}

void create_tables(Database& database) {
  database.run("BEGIN");
  database.run("CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID");
  database.run(
      "CREATE TABLE subjects (id INTEGER PRIMARY KEY, uid TEXT, pod TEXT, container TEXT, UNIQUE "
      "(uid, container))");
  database.run("CREATE TABLE ticks (tick INTEGER PRIMARY KEY, time INTEGER)");
  database.run(fmt::format(
      "CREATE TABLE samples (tick, subject, {}, PRIMARY KEY (tick, subject)) WITHOUT ROWID",
      fmt::join(columns_of_samples(), ",")));
  database.run(
      fmt::format("CREATE TABLE periods (period, subject, time, samples, gpu_samples, {}, PRIMARY "
                  "KEY (period, subject)) WITHOUT ROWID",
                  fmt::join(columns_of_periods(), ",")));
  database.run(fmt::format("PRAGMA user_version = {}", kVersion));
  database.run("COMMIT");
}

// Appends the summaries of `values` to `row` in the order of kSummaries, or nulls if there are no
// values.
void append_summaries(std::vector<std::int64_t>& values, Values& row) {
  if (values.empty()) {
    row.resize(row.size() + kSummaries.size());
    return;
  }
  std::ranges::sort(values);
  row.insert(row.end(), {std::reduce(values.begin(), values.end()) / std::ssize(values),
                         percentile_of(values, 50), percentile_of(values, 95),
                         percentile_of(values, 99), values.back()});
}

template <typename Read>
Result<std::string> read_history(const std::string& path, Read read) {
  if (!path_exists(path)) {
    return bad_input("{}: there is no history. The agent keeps one with --measure.", path);
  }
  Database database(path, true);
  const std::int64_t version = database.number("PRAGMA user_version");
  std::string text = version == kVersion ? read(database) : "";
  if (const auto fault = database.take_fault()) return bad_input("{}: {}.", path, fault->message);
  if (version != kVersion) {
    return bad_input("{}: the file is not a history of version {}.", path, kVersion);
  }
  return text;
}

}  // namespace

Failure History::set_aside(const std::string& why) {
  std::string aside;
  for (int number = 1; aside.empty() || path_exists(aside); ++number) {
    aside = fmt::format("{}.corrupt-{}", path_, number);
  }
  // Rename before closing, because closing would checkpoint the log into the corrupt file.
  for (const char* suffix : {"", "-wal", "-shm"}) {
    std::error_code ignored;
    std::filesystem::rename(path_ + suffix, aside + suffix, ignored);
  }
  database_.reset();
  return failed("{} is corrupt ({}), and was set aside as {}.", path_, why, aside);
}

// Returns the result of the statements run so far, and recovers from a corrupt or full database.
Result<> History::check_statements() {
  const auto fault = database_->take_fault();
  if (!fault) return {};
  ids_.clear();
  if (fault->kind == Database::Fault::Kind::kCorrupt) return set_aside(fault->message);
  // SQLite reuses the pages that this frees, so the history can go on without more disk space.
  if (fault->kind == Database::Fault::Kind::kFull) {
    database_->run("DELETE FROM samples WHERE tick < min((SELECT min(tick) FROM samples) + 8, ?)",
                   {next_tick_ / kSamplesPerPeriod * kSamplesPerPeriod});
    database_->run("PRAGMA wal_checkpoint(RESTART)");
    database_->take_fault();
  }
  return failed("{}: {}.", path_, fault->message);
}

Result<> History::open() {
  if (database_) return {};
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  database_ = std::make_unique<Database>(path_, false);
  Database& database = *database_;
  const std::int64_t version = database.number("PRAGMA user_version");
  if (version != kVersion &&
      (version != 0 || database.number("SELECT count(*) FROM sqlite_master") > 0)) {
    database_.reset();
    return failed("{} is not a history of version {}, and is left alone.", path_, kVersion);
  }
  database.run(fmt::format("PRAGMA page_size = {}", kPageBytes));
  database.run("PRAGMA journal_mode = WAL");
  database.run("PRAGMA synchronous = NORMAL");
  database.run(fmt::format("PRAGMA wal_autocheckpoint = {}", kLogPages));
  database.run(fmt::format("PRAGMA journal_size_limit = {}", kLogPages * kPageBytes));
  database.run(fmt::format("PRAGMA max_page_count = {}", max_bytes_ / kPageBytes));
  if (version == 0) create_tables(database);
  std::string verdict = "ok";
  database.run("PRAGMA quick_check(1)", {},
               [&verdict](const Database::Row& row) { verdict = row.text(0); });
  if (verdict != "ok") return set_aside(printable(verdict));
  next_tick_ = database.number("SELECT max(tick) + 1 FROM ticks");
  Result<> opened = check_statements();
  if (!opened) database_.reset();
  return opened;
}

std::int64_t History::id_of(const Subject& subject) {
  const auto [entry, is_new] = ids_.try_emplace(subject);
  if (!is_new) return entry->second;
  database_->run("INSERT OR IGNORE INTO subjects (uid, pod, container) VALUES (?, ?, ?)",
                 {subject.uid, subject.pod, subject.container});
  return entry->second =
             database_->number("SELECT id FROM subjects WHERE uid = ? AND container = ?",
                               {subject.uid, subject.container});
}

void History::summarise(std::int64_t period) {
  const Values ticks{period * kSamplesPerPeriod, (period + 1) * kSamplesPerPeriod};
  const std::int64_t time = database_->number(
      "SELECT time FROM ticks WHERE tick >= ? AND tick < ? ORDER BY tick LIMIT 1", ticks);
  std::map<std::int64_t, std::array<std::vector<std::int64_t>, Sample::kNames.size()>> by_subject;
  database_->run("SELECT * FROM samples WHERE tick >= ? AND tick < ?", ticks,
                 [&](const Database::Row& row) {
                   auto& metrics = by_subject[row.number(1).value_or(0)];
                   for (std::size_t i = 0; i < metrics.size(); ++i) {
                     if (const auto value = row.number(2 + i)) metrics[i].push_back(*value);
                   }
                 });
  for (auto& [subject, metrics] : by_subject) {
    Values row{period, subject, time, std::ssize(metrics[Sample::kCpu]),
               std::ssize(metrics[Sample::kGpu])};
    for (std::vector<std::int64_t>& values : metrics) append_summaries(values, row);
    database_->run(insert_into("periods", row.size()), row);
  }
}

// Summarises the period that has just ended, and deletes the data that has expired.
void History::finish_period() {
  const std::int64_t period = next_tick_ / kSamplesPerPeriod;
  summarise(period - 1);
  for (const char* table : {"samples", "ticks"}) {
    database_->run(fmt::format("DELETE FROM {} WHERE tick < ?", table),
                   {(period - kPeriodsInFull) * kSamplesPerPeriod});
  }
  database_->run("DELETE FROM periods WHERE period < ?", {period - kPeriodsKept});
  database_->run(
      "DELETE FROM subjects WHERE id NOT IN (SELECT subject FROM periods UNION SELECT subject FROM "
      "samples)");
  ids_.clear();
}

// Deletes the oldest data until the database is within 90% of its size limit.
void History::make_room() {
  const auto is_tight = [this] {
    const std::int64_t pages =
        database_->number("PRAGMA page_count") - database_->number("PRAGMA freelist_count");
    return pages * kPageBytes * 10 > max_bytes_ * 9;
  };
  // Delete the samples of finished periods first, because the summaries of those periods remain.
  const std::int64_t first_current_tick = next_tick_ / kSamplesPerPeriod * kSamplesPerPeriod;
  while (is_tight()) {
    database_->run("DELETE FROM samples WHERE tick = (SELECT min(tick) FROM samples) AND tick < ?",
                   {first_current_tick});
    if (database_->number("SELECT changes()") > 0) continue;
    database_->run("DELETE FROM periods WHERE period = (SELECT min(period) FROM periods)");
    if (database_->number("SELECT changes()") > 0) continue;
    database_->run("DELETE FROM samples WHERE tick = (SELECT min(tick) FROM samples)");
    if (database_->number("SELECT changes()") == 0) return;
  }
}

Result<> History::add(Millis time_of_day, std::span<const std::pair<Subject, Sample>> samples) {
  KERF_TRY(open());
  database_->run("BEGIN");
  if (next_tick_ > 0 && next_tick_ % kSamplesPerPeriod == 0) finish_period();
  make_room();
  database_->run(insert_into("ticks", 2), {next_tick_, time_of_day.count() / 1000});
  const std::string insert = insert_into("samples", 2 + Sample::kNames.size());
  Values row;
  for (const auto& [subject, sample] : samples) {
    row = {next_tick_, id_of(subject)};
    for (std::size_t metric = 0; metric < Sample::kNames.size(); ++metric) {
      row.emplace_back(sample[metric]);
    }
    database_->run(insert, row);
  }
  database_->run("COMMIT");
  KERF_TRY(check_statements());
  ++next_tick_;
  return {};
}

Result<> History::set_facts(const std::map<std::string, std::string>& facts) {
  KERF_TRY(open());
  database_->run("BEGIN");
  for (const auto& [key, value] : facts) database_->run(insert_into("facts", 2), {key, value});
  database_->run("COMMIT");
  return check_statements();
}

Result<std::map<std::string, PodPast>> History::recent_past() {
  KERF_TRY(open());
  std::map<std::string, PodPast> pasts;
  std::map<std::string, std::int64_t> gpu_sums;
  const auto add_period = [&](const Database::Row& row) {
    const auto number = [&row](std::size_t column) { return row.number(column).value_or(0); };
    PodPast& past = pasts[row.text(0)];
    past.samples += number(1);
    past.peak = past.peak.at_least({MilliCpu(number(2)), Bytes(1024 * number(3))});
    if (number(4) == 0) return;
    past.gpu_samples += number(4);
    past.gpu.history.emplace_back(number(5));
    past.gpu.mean = MilliGpu((gpu_sums[row.text(0)] += number(4) * number(5)) / past.gpu_samples);
    past.gpu.peak = std::max(past.gpu.peak, MilliGpu(number(6)));
    past.gpu.peak_memory = std::max(past.gpu.peak_memory, Bytes(1024 * number(7)));
  };
  // A period is summarised only when the first sample of the next period is added.
  const std::int64_t period = std::max<std::int64_t>(next_tick_ - 1, 0) / kSamplesPerPeriod;
  database_->run(
      "SELECT uid, samples, cpu_milli_peak, memory_kib_peak, gpu_samples, gpu_milli_mean, "
      "gpu_milli_peak, gpu_memory_kib_peak "
      "FROM periods CROSS JOIN subjects ON id = subject WHERE period > ? AND container = '' ORDER "
      "BY period",
      {period - kPeriodsInADay}, add_period);
  database_->run(
      "SELECT uid, count(*), max(cpu_milli), max(memory_kib), count(gpu_milli), avg(gpu_milli), "
      "max(gpu_milli), max(gpu_memory_kib) "
      "FROM samples CROSS JOIN subjects ON id = subject WHERE tick >= ? AND container = '' GROUP "
      "BY subject",
      {period * kSamplesPerPeriod}, add_period);
  KERF_TRY(check_statements());
  return pasts;
}

Result<std::string> print_history(const std::string& path, const std::string& pod,
                                  bool of_periods) {
  const std::vector<std::string> columns = of_periods ? columns_of_periods() : columns_of_samples();
  return read_history(path, [&](Database& database) {
    std::string text = fmt::format("time,pod,container,{}\n", fmt::join(columns, ","));
    const auto add_line = [&](const Database::Row& row) {
      text += fmt::format("{},{},{}", format_timestamp(Millis(1000 * row.number(0).value_or(0))),
                          csv_text(row.text(1)), csv_text(row.text(2)));
      for (std::size_t i = 0; i < columns.size(); ++i) text += ',' + row.text(3 + i);
      text += '\n';
    };
    database.run(fmt::format("SELECT time, pod, container, {} FROM {} CROSS JOIN subjects ON id = "
                             "subject WHERE pod = ? ORDER BY {}, container",
                             fmt::join(columns, ","),
                             of_periods ? "periods" : "samples JOIN ticks USING (tick)",
                             of_periods ? "period" : "tick"),
                 {pod}, add_line);
    return text;
  });
}

Result<std::string> print_facts(const std::string& path) {
  return read_history(path, [](Database& database) {
    std::string text;
    database.run("SELECT key, value FROM facts ORDER BY key", {},
                 [&text](const Database::Row& row) {
                   text += printable(row.text(0) + '=' + row.text(1)) + '\n';
                 });
    return text;
  });
}

}  // namespace kerf
