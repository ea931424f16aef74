#include "sim/trace/job_history.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "model/gpu_model.h"
#include "model/limits.h"
#include "sim/trace/cell_time.h"
#include "sim/trace/job_list.h"
#include "sim/trace/slurm_tres.h"

namespace kerf {
namespace {

using HistoryRow = CsvTable::Row;

// A spreadsheet may save a date as days since 1900. These are the years 2000 to 2099.
bool looks_like_days(const std::vector<TimedJob>& jobs) {
  const auto is_in_range = [](const TimedJob& job) {
    return job.submitted >= Millis(36'526'000) && job.submitted < Millis(73'051'000);
  };
  const auto has_a_fraction = [](const TimedJob& job) { return job.submitted.count() % 1000 != 0; };
  return std::ranges::all_of(jobs, is_in_range) && std::ranges::any_of(jobs, has_a_fraction);
}

// A few cells may hold something else, such as -1 for "unknown".
bool has_mostly_durations(const CsvTable& table, std::size_t column) {
  std::ptrdiff_t lead = 0;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (!table[i].is_missing(column)) lead += read_duration_cell(table[i], column) ? 1 : -1;
  }
  return lead > 0;
}

// Eight digits from 19900101 to 20991231 with a valid month and day.
bool looks_like_a_date(const TimedJob& job) {
  const std::int64_t number = job.submitted.count() / 1000;
  const std::int64_t month = number / 100 % 100;
  return number > 19'900'000 && number < 21'000'000 && month >= 1 && month <= 12 &&
         number % 100 >= 1 && number % 100 <= 31;
}

// Whether a heading such as "duration (min)" or "wait_hours" names a unit other than seconds.
bool names_another_unit(std::string_view heading) {
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(std::string(heading)), absl::ByAnyChar(" _-([])"));
  constexpr std::array kUnits = {"ms", "min", "mins", "minutes", "h", "hr", "hrs", "hours", "days"};
  return std::ranges::any_of(kUnits, [&words](const char* unit) { return contains(words, unit); });
}

class HistoryReader {
 public:
  HistoryReader(std::string_view file, HistoryColumns columns, InputExtras& extras)
      : file_(file), columns_(std::move(columns)), extras_(&extras) {}

  Result<std::vector<TimedJob>> read(std::string_view text,
                                     const HistoryColumns::Choices& choices) && {
    KERF_TRY(parse(text));
    if (columns_.is_guessed_from_queue(kWait) && !has_mostly_durations(table_, kWait)) {
      columns_.take_queue_for_a_name(choices);
      KERF_TRY(parse(text));
    }
    for (std::size_t i = 0; i < table_.size(); ++i) KERF_TRY(add(table_[i], i));
    std::vector<TimedJob> jobs = std::move(jobs_).finish();
    report(jobs);
    return jobs;
  }

 private:
  using enum HistoryColumns::Field;

  // sacct lists the steps of a job, such as "501.batch", after the job itself.
  bool is_a_step(const HistoryRow& row) {
    const std::string_view id = row.text(kSlurmId);
    const std::size_t dot = id.find('.');
    if (dot == std::string_view::npos) last_job_id_ = id;
    return dot != std::string_view::npos &&
           (columns_.has(kTres) || id.substr(0, dot) == last_job_id_);
  }

  // sacct gives a job that was cancelled while it waited a start, but no resources or no run time.
  bool has_never_started(const HistoryRow& row, bool has_a_start,
                         std::optional<Millis> duration) const {
    if (columns_.has(kStart) && !has_a_start && duration.value_or(Millis()) == Millis()) {
      return true;
    }
    return columns_.has(kTres) &&
           (duration == Millis() || (row.text(kTres).empty() && !columns_.has(kGpus)));
  }

  // Some systems write 0 for a time that has not come.
  static Result<std::optional<Millis>> read_later_time(const HistoryRow& row, std::size_t column,
                                                       Millis submitted) {
    const std::optional<Millis> time = KERF_TRY(read_optional_time_cell(row, column));
    return time == Millis() && submitted > Millis(86'400'000) ? std::nullopt : time;
  }

  Result<> add(const HistoryRow& row, std::size_t number) {
    if (is_a_step(row)) return {};
    const Millis submitted = KERF_TRY(read_time_cell(row, kSubmit));
    const std::optional<Millis> started = KERF_TRY(read_later_time(row, kStart, submitted));
    std::optional<Millis> duration;
    if (columns_.has(kDuration) && (!columns_.has(kStart) || !row.is_missing(kDuration))) {
      duration = KERF_TRY(read_duration_cell(row, kDuration));
    }
    if (has_never_started(row, started.has_value(), duration)) {
      ++never_started_;
      return {};
    }
    const Result<std::optional<Millis>> end = read_later_time(row, kEnd, submitted);
    const std::optional<Millis> ended =
        duration ? started.value_or(submitted) + *duration : KERF_TRY(end);
    if (duration && started && end && *end &&
        **end - *started > (*duration * 10) + Millis(60'000)) {
      ++contradictions_;
    }
    if (ended && *ended < started) return row.reject(kEnd, "is before the job started.");

    TimedJob& job = *KERF_TRY(
        jobs_.add(row, kTenant, kPriority,
                  row.text(kJob).empty() ? std::to_string(number) : std::string(row.text(kJob))));
    jobs_.set_times(submitted, started, ended);
    // A clock that was set back can make a job start before its submission.
    if (started) job.recorded_wait = std::max(*started - submitted, Millis());
    if (!started && !row.is_missing(kWait) && !row.text(kWait).starts_with('-')) {
      job.recorded_wait = KERF_TRY(read_duration_cell(row, kWait));
    }
    if (!row.is_missing(kIdleAfter)) job.idle_after = KERF_TRY(read_duration_cell(row, kIdleAfter));
    KERF_TRY(read_request(row, job));
    if (row.is_missing(kTopology)) return {};
    PodConstraints constraints = *job.pods.front().constraints;
    const GangSpec spec{.topology = {std::string(row.text(kTopology))}};
    constraints.scheduling = Shared(SchedulingPolicy{.gang_spec = Shared(spec)});
    job.pods.front().constraints = Shared(std::move(constraints));
    return {};
  }

  Result<> read_request(const HistoryRow& row, TimedJob& job) {
    Request& request = job.pods.front().request;
    if (columns_.has(kTres)) {
      const Result<SlurmTres> tres = parse_slurm_tres(row.text(kTres));
      if (!tres) return row.reject(kTres, tres.error().message);
      request = {tres->cpu, tres->memory, GpuDemand::whole(tres->gpus)};
      job.nodes = tres->nodes;
      has_gpu_types_ |= tres->has_gpu_types;
      has_gpu_shares_ |= tres->has_gpu_shares;
    }
    if (columns_.has(kGpus)) {
      request.gpu = GpuDemand::whole(static_cast<int>(KERF_TRY(row.count(kGpus, kMaxGpusPerPod))));
    }
    if (!row.is_missing(kCpus)) {
      request.cpu = MilliCpu(KERF_TRY(row.amount(kCpus, kMaxCpu.count() / 1000, 3)));
    }
    if (!row.is_missing(kMemory)) {
      request.memory =
          Bytes(KERF_TRY(row.amount(kMemory, kMaxMemory.count() / kMebibyte.count(), 0, 20)));
    }
    if (!row.is_missing(kNodes)) {
      job.nodes = static_cast<int>(KERF_TRY(row.count(kNodes, kMaxNodes)));
    }
    if (row.is_missing(kModel) || request.gpu.is_none()) return {};
    Result<std::vector<std::string>> models = parse_model_list(row.text(kModel));
    if (!models) return row.reject(kModel, models.error().message);
    request.models = std::move(*models);
    return {};
  }

  void warn(const std::string& text) const {
    extras_->warnings.push_back(fmt::format("{}: {}", file_, text));
  }

  void report(const std::vector<TimedJob>& jobs) const {
    extras_->notes.push_back(fmt::format("{}: took {}.", file_, columns_.describe()));
    if (never_started_ > 0) {
      extras_->notes.push_back(fmt::format("{}: left out {} that never started.", file_,
                                           count_of(never_started_, "job")));
    }
    if (std::vector<std::string> unused = columns_.unused(); !unused.empty()) {
      constexpr std::size_t kMaxNamed = 20;
      const bool has_more = unused.size() > kMaxNamed;
      unused.resize(std::min(unused.size(), kMaxNamed));
      std::ranges::transform(unused, unused.begin(), in_quotes);
      warn(fmt::format("nothing is taken from {}{}. To use a column, name it in --columns.",
                       fmt::join(unused, ", "), has_more ? ", and more" : ""));
    }
    if (columns_.has(kTres) && !columns_.has(kSlurmId)) {
      warn("without JobID, a job's steps count as jobs too. Give sacct that field, or -X.");
    }
    if (has_gpu_types_) warn("the types of the jobs' GPUs are ignored, so any model will do.");
    if (has_gpu_shares_) warn("gres/shard and gres/mps are ignored, so those jobs get no GPU.");
    const auto has_gpus = [](const TimedJob& job) { return job.total_gpu() > MilliGpu(); };
    if (columns_.has(kTres) && std::ranges::none_of(jobs, has_gpus)) {
      warn("no job has a GPU. Slurm records them only if AccountingStorageTRES lists gres/gpu.");
    }
    if (columns_.is_guessed_from_queue(kTenant) && has_mostly_durations(table_, kTenant)) {
      warn(
          "queue is taken for the tenant, but has only numbers. If they are seconds of waiting, "
          "give --columns wait=queue.");
    }
    warn_of_units(jobs);
  }

  void warn_of_units(const std::vector<TimedJob>& jobs) const {
    for (const auto field : {kDuration, kWait, kIdleAfter}) {
      if (!names_another_unit(wanted_[field].name)) continue;
      warn(
          fmt::format("plain numbers in {} are read as seconds. Write other units in each cell, as "
                      "in 90m or 2h.",
                      in_quotes(wanted_[field].name)));
    }
    if (contradictions_ * 2 > jobs.size()) {
      warn(
          "the durations are far shorter than the times from start to end. If they are not in "
          "seconds, give --columns duration= to go by start and end.");
    }
    if (!jobs.empty() && std::ranges::all_of(jobs, looks_like_a_date)) {
      warn("submit is read as seconds, but looks like dates. If it is, save it as 2017-10-09.");
    }
    if (looks_like_days(jobs)) {
      warn(
          "submit is read as seconds, but looks like a spreadsheet's day numbers. If it is, "
          "save it as 2017-10-09 07:01:55.");
    }
  }

  Result<> parse(std::string_view text) {
    wanted_ = columns_.wanted();
    table_ = KERF_TRY(CsvTable::parse(file_, text, wanted_, kMaxPods));
    return {};
  }

  std::string_view file_;
  HistoryColumns columns_;
  InputExtras* extras_;
  std::vector<CsvColumn> wanted_;
  CsvTable table_;
  JobList jobs_;
  std::size_t never_started_ = 0;
  bool has_gpu_types_ = false;
  bool has_gpu_shares_ = false;
  std::size_t contradictions_ = 0;  // The jobs whose durations disagree with their starts and ends.
  std::string_view last_job_id_;
};

}  // namespace

Result<std::vector<TimedJob>> parse_job_history(std::string_view file, std::string_view text,
                                                const HistoryColumns::Choices& choices,
                                                InputExtras& extras) {
  return HistoryReader(file, KERF_TRY(HistoryColumns::find(file, text, choices)), extras)
      .read(text, choices);
}

}  // namespace kerf
