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

// What is measured: the node, with all of these empty; a pod; or one of its containers.
struct Subject {
  std::string uid;
  std::string pod;  // "namespace/name".
  std::string container;

  auto operator<=>(const Subject&) const = default;
};

// A pod over the last day's worth of periods, with the one under way.
struct PodPast {
  std::int64_t samples = 0;
  Load peak;
  std::int64_t gpu_samples = 0;
  GpuUse gpu;  // Without `observed`.
};

// The node's measurements in SQLite, in version 1: every sample of the last few periods, and of
// older periods each metric's mean, percentiles and peak.
//
// Samples and periods are counted, and the time of day is only noted beside them. So a clock that
// jumps loses nothing and overwrites nothing.
class History {
 public:
  static constexpr std::int64_t kSamplesPerPeriod = 240;  // An hour, at one every 15 seconds.
  static constexpr std::int64_t kPeriodsInFull = 3;
  static constexpr std::int64_t kPeriodsKept = 720;
  static constexpr std::int64_t kPeriodsInADay = 24;

  // Past `most_bytes`, the oldest periods go early.
  History(std::string path, std::int64_t most_bytes)
      : path_(std::move(path)), most_bytes_(most_bytes) {}

  // After a failure of any of these, the next call tries afresh. A corrupt file is renamed.
  Result<> add(Millis time_of_day, std::span<const std::pair<Subject, Sample>> samples);
  Result<> set_facts(const std::map<std::string, std::string>& facts);
  // By UID.
  Result<std::map<std::string, PodPast>> recent_past();

 private:
  Result<> open();
  Result<> outcome();
  Failure set_aside(const std::string& why);
  std::int64_t id_of(const Subject& subject);
  void sum_up_periods();
  void sum_up(std::int64_t period);
  void make_room();

  std::string path_;
  std::int64_t most_bytes_;
  std::unique_ptr<Database> database_;
  std::int64_t next_tick_ = 0;
  std::map<Subject, std::int64_t> ids_;
};

// As CSV. With no `pod` it is the node's. `of_periods` gives the summaries in place of the samples.
Result<std::string> print_history(const std::string& path, const std::string& pod, bool of_periods);
// As "key=value" lines.
Result<std::string> print_facts(const std::string& path);

}  // namespace kerf
