#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "base/error.h"
#include "node/usage/database.h"
#include "node/usage/sample.h"

namespace kerf {

// What a sample describes: a pod, one of its containers, or, if all fields are empty, the node.
struct Subject {
  std::string uid;
  std::string pod;  // "namespace/name".
  std::string container;

  auto operator<=>(const Subject&) const = default;
};

// A pod's use over the last day's worth of periods, including the current period.
struct PodPast {
  std::int64_t samples = 0;
  Load peak;
  std::int64_t gpu_samples = 0;
  GpuUse gpu;  // Its `observed` is not set.
};

// Stores the node's measurements in an SQLite database, in version 1 of a stored format. A period
// is kSamplesPerPeriod consecutive samples. The database keeps every sample of the last few
// periods, and each metric's mean, percentiles and peak for every finished period.
//
// Samples are keyed by a counter, the tick, and the time of day is only stored beside them. A clock
// that jumps therefore loses and overwrites nothing.
//
// After any method fails, the next call tries again. A corrupt file is renamed, and a new one is
// started.
class History {
 public:
  static constexpr std::int64_t kSamplesPerPeriod = 240;  // An hour, at one every 15 seconds.
  static constexpr std::int64_t kPeriodsInFull = 3;  // Finished periods whose samples are kept.
  static constexpr std::int64_t kPeriodsKept = 720;  // Periods whose summaries are kept: 30 days.
  static constexpr std::int64_t kPeriodsInADay = 24;

  // When the file nears `max_bytes`, the oldest data is deleted early.
  History(std::string path, std::int64_t max_bytes)
      : path_(std::move(path)), max_bytes_(max_bytes) {}

  // Stores one tick's samples in a single transaction.
  Result<> add(Millis time_of_day, std::span<const std::pair<Subject, Sample>> samples);
  // Stores descriptions of the node, such as its kernel version, for `kerf-agent history --facts`.
  Result<> set_facts(const std::map<std::string, std::string>& facts);
  // Returns the last day's use of each pod, by UID.
  Result<std::map<std::string, PodPast>> recent_past();

 private:
  Result<> open();
  Result<> check_statements();
  Failure set_aside(const std::string& why);
  std::int64_t id_of(const Subject& subject);
  void finish_period();
  void summarise(std::int64_t period);
  void make_room();

  std::string path_;
  std::int64_t max_bytes_;
  std::unique_ptr<Database> database_;
  std::int64_t next_tick_ = 0;
  std::map<Subject, std::int64_t> ids_;
};

// Returns the history of a pod ("namespace/name") and its containers as CSV, or the node's if `pod`
// is empty. With `of_periods`, the rows are the periods' summaries instead of the samples.
Result<std::string> print_history(const std::string& path, const std::string& pod, bool of_periods);
// Returns what History::set_facts() stored, as "key=value" lines.
Result<std::string> print_facts(const std::string& path);

}  // namespace kerf
