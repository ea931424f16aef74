#include "sim/trace/timed_traces.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "model/limits.h"
#include "sim/trace/csv_table.h"
#include "sim/trace/openb.h"

namespace kerf {
namespace {

using TraceRow = CsvTable::Row;

constexpr std::int64_t kMaxSeconds = 100'000'000'000;

Result<Millis> read_seconds(const TraceRow& row, std::size_t column) {
  // A tenth of a millisecond is kept for rounding: 2029854.9999999998 is a whole second.
  return Millis((KERF_TRY(row.amount(column, kMaxSeconds, 4)) + 5) / 10);
}

Result<std::optional<Millis>> read_optional_seconds(const TraceRow& row, std::size_t column) {
  if (row.is_missing(column)) return std::nullopt;
  return KERF_TRY(read_seconds(row, column));
}

// Reads seconds, or a date that starts with its year. Any other date would be ambiguous.
Result<Millis> read_time(const TraceRow& row, std::size_t column) {
  const std::string_view text = row.text(column);
  if (text.find_first_of(":/") == std::string_view::npos && std::ranges::count(text, '-') < 2) {
    return read_seconds(row, column);
  }
  if (const auto time = parse_date_and_time(text)) return *time;
  return row.reject(column,
                    fmt::format("is {}, not a time. Write it as 2017-10-09 07:01:55, with the "
                                "year first, or in seconds.",
                                in_quotes(text)));
}

// Builds the list of jobs. The pods of one tenant share a PodConstraints, to save memory.
class JobList {
 public:
  Result<Pod*> add(const TraceRow& row, std::size_t tenant_column, std::size_t priority_column,
                   std::string name) {
    const std::string tenant(row.is_missing(tenant_column) ? "" : row.text(tenant_column));
    if (tenant.size() > kMaxNameBytes) {
      return row.reject(tenant_column,
                        fmt::format("is over the limit of {} bytes.", kMaxNameBytes));
    }
    const auto [constraints, is_new] = by_tenant_.try_emplace(tenant);
    if (is_new) constraints->second = Shared(PodConstraints{.name_space = tenant});
    Pod pod{.name = name, .constraints = constraints->second};
    if (!row.is_missing(priority_column)) {
      pod.priority = static_cast<std::int32_t>(KERF_TRY(row.count(priority_column, 1'000'000'000)));
    }
    jobs_.push_back({.name = std::move(name), .pods = {std::move(pod)}});
    return &jobs_.back().pods.front();
  }

  // An empty time lies before the trace began, or after it ended.
  Result<> set_times(const TraceRow& row, std::size_t created, std::size_t scheduled,
                     std::size_t deleted) {
    const Millis submitted = KERF_TRY(read_optional_seconds(row, created)).value_or(Millis());
    const Millis started = KERF_TRY(read_optional_seconds(row, scheduled)).value_or(submitted);
    const std::optional<Millis> ended = KERF_TRY(read_optional_seconds(row, deleted));
    if (ended && *ended < started) return row.reject(deleted, "is before the job started.");
    last_time_ = std::max({last_time_, submitted, started, ended.value_or(started)});
    if (!ended) unfinished_.emplace_back(jobs_.size() - 1, started);
    set_times(submitted, ended.value_or(started) - started);
    return {};
  }

  void set_times(Millis submitted, Millis duration) {
    jobs_.back().submitted = submitted;
    jobs_.back().duration = duration;
  }

  std::vector<TimedJob> finish() && {
    for (const auto& [job, started] : unfinished_) jobs_[job].duration = last_time_ - started;
    return std::move(jobs_);
  }

 private:
  std::vector<TimedJob> jobs_;
  std::map<std::string, Shared<PodConstraints>> by_tenant_;
  std::vector<std::pair<std::size_t, Millis>> unfinished_;
  Millis last_time_;
};

// A spreadsheet may save a date as days since 1900. These are the years 2000 to 2099.
bool looks_like_days(const std::vector<TimedJob>& jobs) {
  const auto is_in_range = [](const TimedJob& job) {
    return job.submitted >= Millis(36'526'000) && job.submitted < Millis(73'051'000);
  };
  const auto has_a_fraction = [](const TimedJob& job) { return job.submitted.count() % 1000 != 0; };
  return std::ranges::all_of(jobs, is_in_range) && std::ranges::any_of(jobs, has_a_fraction);
}

Result<std::vector<TimedJob>> parse_philly(std::string_view file, std::string_view text,
                                           Warnings& warnings) {
  enum Field : std::uint8_t { kTime, kDuration, kGpus, kTenant, kPriority, kJob, kTopology };
  static constexpr std::array kColumns = {
      CsvColumn{.name = "timestamp"},
      CsvColumn{.name = "duration", .numeric = true},
      CsvColumn{.name = "num_gpus", .other_name = "num_gpu", .numeric = true},
      CsvColumn{.name = "cluster", .other_name = "queue", .required = false},
      CsvColumn{.name = "priority", .numeric = true, .required = false},
      CsvColumn{.name = "job", .other_name = "name", .required = false},
      CsvColumn{.name = "gang_topology", .required = false},
  };
  const CsvTable table = KERF_TRY(CsvTable::parse(file, text, kColumns, kMaxPods));
  JobList jobs;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const TraceRow row = table[i];
    const std::string name =
        row.text(kJob).empty() ? std::to_string(i) : std::string(row.text(kJob));
    Pod* pod = KERF_TRY(jobs.add(row, kTenant, kPriority, name));
    pod->request.gpu =
        GpuDemand::whole(static_cast<int>(KERF_TRY(row.count(kGpus, kMaxGpusPerPod))));
    if (!row.is_missing(kTopology)) {
      PodConstraints constraints = *pod->constraints;
      const GangSpec spec{.topology = {std::string(row.text(kTopology))}};
      constraints.scheduling = Shared(SchedulingPolicy{.gang_spec = Shared(spec)});
      pod->constraints = Shared(std::move(constraints));
    }
    const Millis submitted = KERF_TRY(read_time(row, kTime));
    jobs.set_times(submitted, KERF_TRY(read_seconds(row, kDuration)));
  }
  std::vector<TimedJob> all = std::move(jobs).finish();
  if (looks_like_days(all)) {
    warnings.push_back(fmt::format(
        "{}: timestamp is read as seconds, but looks like a spreadsheet's day numbers. If it is, "
        "save it as 2017-10-09 07:01:55.",
        file));
  }
  return all;
}

Result<std::vector<TimedJob>> parse_dlrm(std::string_view file, std::string_view text) {
  enum Field : std::uint8_t {
    kJob,
    kApp,
    kCores,
    kGpus,
    kGib,
    kPerNode,
    kCreated,
    kScheduled,
    kDeleted,
    kPriority
  };
  static constexpr std::array kColumns = {
      CsvColumn{.name = "instance_sn"},
      CsvColumn{.name = "app_name"},
      CsvColumn{.name = "cpu_request", .numeric = true},
      CsvColumn{.name = "gpu_request", .numeric = true},
      CsvColumn{.name = "memory_request", .numeric = true},
      CsvColumn{.name = "max_instance_per_node", .numeric = true},
      CsvColumn{.name = "creation_time", .numeric = true},
      CsvColumn{.name = "scheduled_time", .numeric = true, .required = false},
      CsvColumn{.name = "deletion_time", .numeric = true},
      CsvColumn{.name = "priority", .numeric = true, .required = false},
  };
  const CsvTable table = KERF_TRY(CsvTable::parse(file, text, kColumns, kMaxPods));
  JobList jobs;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const TraceRow row = table[i];
    if (row.text(kJob).empty()) return row.reject(kJob, "is empty.");
    Pod* pod = KERF_TRY(jobs.add(row, kApp, kPriority, std::string(row.text(kJob))));
    pod->request = {
        MilliCpu(KERF_TRY(row.amount(kCores, kMaxCpu.count() / 1000, 3))),
        Bytes(KERF_TRY(row.amount(kGib, kMaxMemory.count() / kGibibyte.count(), 0, 30))),
        GpuDemand::whole(static_cast<int>(KERF_TRY(row.count(kGpus, kMaxGpusPerPod))))};
    // An instance with no limit of its own still counts toward those of the others.
    const bool is_unlimited = row.is_missing(kPerNode) || row.text(kPerNode).starts_with("-1");
    PodConstraints constraints = *pod->constraints;
    constraints.resources = {{"places for " + constraints.name_space, 1, is_unlimited,
                              is_unlimited ? 0 : KERF_TRY(row.count(kPerNode, kMaxPods))}};
    pod->constraints = Shared(std::move(constraints));
    KERF_TRY(jobs.set_times(row, kCreated, kScheduled, kDeleted));
  }
  return std::move(jobs).finish();
}

Result<std::vector<TimedJob>> parse_timed_openb(std::string_view file, std::string_view text,
                                                Warnings& warnings) {
  enum Field : std::uint8_t {
    kJob,
    kSize,
    kCreated,
    kScheduled,
    kDeleted,
    kQueue,
    kClass,
    kPriority
  };
  // The first columns are those of parse_openb_pods(), so that both readers find the same rows.
  static constexpr std::array kColumns = {
      CsvColumn{.name = "name"},
      CsvColumn{.name = "cpu_milli", .numeric = true},
      CsvColumn{.name = "creation_time", .numeric = true},
      CsvColumn{.name = "scheduled_time", .numeric = true, .required = false},
      CsvColumn{.name = "deletion_time", .numeric = true},
      CsvColumn{.name = "queue", .required = false},
      CsvColumn{.name = "qos", .required = false},
      CsvColumn{.name = "priority", .numeric = true, .required = false},
  };
  const CsvTable table = KERF_TRY(CsvTable::parse(file, text, kColumns, kMaxPods));
  std::vector<Pod> pods = KERF_TRY(parse_openb_pods(file, text, warnings));
  if (pods.size() != table.size()) {
    return bad_input("{}:1: the file has more than one header.", file);
  }
  JobList jobs;
  for (std::size_t i = 0; i < table.size(); ++i) {
    Pod* pod =
        KERF_TRY(jobs.add(table[i], table.has(kQueue) ? kQueue : kClass, kPriority, pods[i].name));
    pod->request = std::move(pods[i].request);
    KERF_TRY(jobs.set_times(table[i], kCreated, kScheduled, kDeleted));
  }
  return std::move(jobs).finish();
}

}  // namespace

Result<std::vector<TimedJob>> parse_timed_trace(std::string_view file, std::string_view text,
                                                Warnings& warnings) {
  const auto has = [&](std::string_view name) {
    return find_csv_header(file, text, std::array{CsvColumn{.name = name}}).has_value();
  };
  if (has("instance_sn")) return parse_dlrm(file, text);
  if (has("cpu_milli")) return parse_timed_openb(file, text, warnings);
  if (has("duration") || has("timestamp")) return parse_philly(file, text, warnings);
  return bad_input(
      "{}:1: there is no header of a trace. The simplest has timestamp, duration, num_gpus.", file);
}

}  // namespace kerf
