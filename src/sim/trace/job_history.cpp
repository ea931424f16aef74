#include "sim/trace/job_history.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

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

bool has_only_durations(const CsvTable& table, std::size_t column) {
  bool has_any = false;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (table[i].is_missing(column)) continue;
    if (!read_duration_cell(table[i], column)) return false;
    has_any = true;
  }
  return has_any;
}

class HistoryReader {
 public:
  HistoryReader(std::string_view file, HistoryColumns columns, InputExtras& extras)
      : file_(file), columns_(std::move(columns)), extras_(&extras) {}

  Result<std::vector<TimedJob>> read(std::string_view text,
                                     const HistoryColumns::Choices& choices) && {
    KERF_TRY(parse(text));
    if (columns_.is_guessed_from_queue(kWait) && !has_only_durations(table_, kWait)) {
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

  Result<> add(const HistoryRow& row, std::size_t number) {
    // sacct lists the steps of a job, such as "501.batch", after the job itself.
    if (columns_.has(kTres)) {
      const bool has_an_id = row.text(kJob).find_first_of("0123456789") == 0;
      if (has_an_id && row.text(kJob).find('.') != std::string_view::npos) return {};
      may_have_steps_ |= !has_an_id;
    }
    const Millis submitted = KERF_TRY(read_time_cell(row, kSubmit));
    const std::optional<Millis> started = KERF_TRY(read_optional_time_cell(row, kStart));
    std::optional<Millis> duration;
    if (columns_.has(kDuration) && (!columns_.has(kStart) || !row.is_missing(kDuration))) {
      duration = KERF_TRY(read_duration_cell(row, kDuration));
    }
    // sacct gives a job that was cancelled while it waited no resources, and may give it a start.
    if ((columns_.has(kStart) && !started && duration.value_or(Millis()) == Millis()) ||
        (columns_.has(kTres) && row.text(kTres).empty() && !columns_.has(kGpus))) {
      ++never_started_;
      return {};
    }
    std::optional<Millis> ended = duration ? started.value_or(submitted) + *duration
                                           : KERF_TRY(read_optional_time_cell(row, kEnd));
    if (ended && *ended < started) return row.reject(kEnd, "is before the job started.");

    TimedJob& job = *KERF_TRY(
        jobs_.add(row, kTenant, kPriority,
                  row.text(kJob).empty() ? std::to_string(number) : std::string(row.text(kJob))));
    jobs_.set_times(submitted, started, ended);
    // A clock that was set back can make a job start before its submission.
    if (started) job.recorded_wait = std::max(*started - submitted, Millis());
    if (!started && !row.is_missing(kWait)) {
      job.recorded_wait = KERF_TRY(read_duration_cell(row, kWait));
    }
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

  void report(const std::vector<TimedJob>& jobs) const {
    const auto warn = [this](const std::string& text) {
      extras_->warnings.push_back(fmt::format("{}: {}", file_, text));
    };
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
    if (may_have_steps_) {
      warn("without JobID, a job's steps count as jobs too. Give sacct that field, or -X.");
    }
    if (has_gpu_types_) warn("the types of the jobs' GPUs are ignored, so any model will do.");
    if (columns_.is_guessed_from_queue(kTenant) && has_only_durations(table_, kTenant)) {
      warn(
          "queue is taken for the tenant, but has only numbers. If they are seconds of waiting, "
          "give --columns wait=queue.");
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
  bool may_have_steps_ = false;
};

}  // namespace

Result<std::vector<TimedJob>> parse_job_history(std::string_view file, std::string_view text,
                                                const HistoryColumns::Choices& choices,
                                                InputExtras& extras) {
  return HistoryReader(file, KERF_TRY(HistoryColumns::find(file, text, choices)), extras)
      .read(text, choices);
}

}  // namespace kerf
