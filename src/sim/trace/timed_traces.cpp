#include "sim/trace/timed_traces.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "model/limits.h"
#include "sim/trace/cell_time.h"
#include "sim/trace/job_history.h"
#include "sim/trace/job_list.h"
#include "sim/trace/openb.h"

namespace kerf {
namespace {

using TraceRow = CsvTable::Row;

// An empty time lies before the trace began, or after it ended.
Result<> read_times(const TraceRow& row, std::size_t created, std::size_t scheduled,
                    std::size_t deleted, JobList& jobs) {
  const std::optional<Millis> submitted = KERF_TRY(read_optional_time_cell(row, created));
  const std::optional<Millis> started = KERF_TRY(read_optional_time_cell(row, scheduled));
  const std::optional<Millis> ended = KERF_TRY(read_optional_time_cell(row, deleted));
  if (ended && ended < (started ? started : submitted)) {
    return row.reject(deleted, "is before the job started.");
  }
  jobs.set_times(submitted, started, ended);
  return {};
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
    Pod* pod = KERF_TRY(jobs.add(row, kApp, kPriority, std::string(row.text(kJob))))->pods.data();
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
    KERF_TRY(read_times(row, kCreated, kScheduled, kDeleted, jobs));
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
        KERF_TRY(jobs.add(table[i], table.has(kQueue) ? kQueue : kClass, kPriority, pods[i].name))
            ->pods.data();
    pod->request = std::move(pods[i].request);
    KERF_TRY(read_times(table[i], kCreated, kScheduled, kDeleted, jobs));
  }
  return std::move(jobs).finish();
}

}  // namespace

Result<std::vector<TimedJob>> parse_timed_trace(std::string_view file, std::string_view text,
                                                const HistoryColumns::Choices& columns,
                                                InputExtras& extras) {
  const auto has = [&](std::string_view name) {
    return columns.empty() && likeliest_csv_header(file, text, std::array{CsvColumn{.name = name}});
  };
  if (has("instance_sn")) return parse_dlrm(file, text);
  if (has("cpu_milli")) return parse_timed_openb(file, text, extras.warnings);
  return parse_job_history(file, text, columns, extras);
}

}  // namespace kerf
