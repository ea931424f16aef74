#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/history_flags.h"
#include "kerf/sharing_flags.h"
#include "sim/report/replay_report.h"
#include "sim/trace/fault_file.h"
#include "sim/trace/usage_file.h"
#include "tools/forecast/replay_forecasts.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxNeverStartedShown = 3;
constexpr TierRules kDefaultTiers{};

void warn_of_jobs_never_started(const Replay& replay, const ReplayRun& run) {
  std::size_t shown = 0;
  for (const auto& [job, why] : run.why_never) {
    if (++shown > kMaxNeverStartedShown) break;
    print_note(fmt::format("warning: the job {} still waited at the end. {}",
                           in_quotes(replay.jobs[job].name), why));
  }
}

class ReplayCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.group("Input");
    history_.declare(flags);
    flags.text("--faults", "FILE", faults_,
               "When nodes fail and return, as CSV with the columns node, start and end in "
               "seconds, or as JSON in the format of the InfiniteHBD trace.");
    flags.group("Scheduling");
    flags.choice("--order", {"kerf", "fifo", "both"}, order_,
                 "The order in which jobs start: `kerf` uses queues, preemption and backfill, "
                 "`fifo` goes strictly by submission time, and `both` compares the two.");
    flags.choice("--policy", policy_names(), replay_.engine.policy,
                 "The scoring policy, which chooses among the nodes that a pod fits on.");
    flags.number(
        "--seed", 0, Flags::kNoLimit, replay_.engine.seed,
        "The seed for the policy `random`, and for the nodes that play the servers of --faults.");
    flags.toggle("--tell-durations", replay_.tells_durations,
                 "Tell the scheduler each job's true run time, which backfill can then rely on.");
    sharing_.declare(flags);
    flags.text("--grace", "TIME", grace_, "How long an evicted pod takes to exit.");
    flags.text("--checkpoint-every", "TIME", checkpoints_,
               "How often a job saves its progress, from which it resumes after an eviction or a "
               "fault. By default, it restarts from the beginning.");
    flags.toggle("--tell-checkpoints", replay_.tells_checkpoints,
                 "Tell the scheduler of each checkpoint, so that it evicts the jobs with the least "
                 "unsaved work.");
    flags.text("--eviction-notice", "TIME", notice_,
               "The notice that each job asks for, unless it says. A job that has been warned "
               "saves a checkpoint as it is evicted.");
    flags.group("Tier");
    flags.text("--usage", "FILE|generated", usage_file_,
               "Also estimate what the mid and batch tiers would gain, from a CSV file of the "
               "jobs' real CPU and memory use, or from generated use.");
    flags.number("--batch-cpu-percent", 5, 100, batch_cpu_percent_,
                 "With --usage, the percentage of a node's allocatable CPU up to which batch pods "
                 "may fill it.");
    flags.number("--batch-memory-percent", 5, 100, batch_memory_percent_,
                 "With --usage, the percentage of a node's allocatable memory up to which batch "
                 "pods may fill it.");
    flags.number(
        "--evict-memory-percent", 5, 100, evict_memory_percent_,
        "With --usage, the percentage of a node's memory above which batch pods are evicted.");
    declare_output_flag(flags, output_);
    flags.text("--placements", "FILE", placements_,
               "Write where and when each pod ran to this CSV file. It cannot be combined with "
               "`--order both`.");
    flags.text("--forecasts", "FILE", forecasts_,
               "Forecast the wait of each job that cannot start at once, write the forecasts to "
               "this CSV file, and score them. It cannot be combined with `--order fifo`.");
    flags.text("--report", "FILE.html", report_,
               "Write an HTML report with plots of allocation and waiting times.");
    declare_progress_flag(flags, progress_);
    flags.example("Replay two teams' jobs on the nodes that `kerf generate --out demo` wrote.",
                  "kerf replay --nodes demo/nodes.csv --jobs examples/teams.yaml");
    flags.example("Compare Kerf's order with first in, first out, and write a report.",
                  "kerf replay --nodes demo/nodes.csv --jobs examples/teams.yaml --order both "
                  "--report replay.html");
  }

  Result<> run() override {
    KERF_TRY(read_flags());
    KERF_TRY(read_files());
    const Millis started = steady_now();
    const TierRules tier_rules{static_cast<int>(batch_cpu_percent_),
                               static_cast<int>(batch_memory_percent_),
                               static_cast<int>(evict_memory_percent_)};
    std::vector<ReplaySummary> summaries;
    std::vector<OutputFile> files;
    for (const auto& [order, other] :
         {std::pair(Replay::Order::kKerf, "fifo"), {Replay::Order::kFifo, "kerf"}}) {
      if (order_ == other) continue;
      std::optional<ReplayForecasts> forecasts;
      if (!forecasts_.empty() && order == Replay::Order::kKerf) forecasts.emplace(replay_);
      const ReplayRun run = KERF_TRY(play(order, forecasts ? &*forecasts : nullptr));
      warn_of_jobs_never_started(replay_, run);
      summaries.push_back(summarise(replay_, run));
      if (!usage_file_.empty()) {
        summaries.back().tiers = study_tiers(replay_, run, usage_, tier_rules);
      }
      if (forecasts) {
        summaries.back().forecasts = forecasts->score();
        files.push_back({forecasts_, forecasts->as_csv()});
      }
      if (!placements_.empty()) {
        files.push_back({placements_, replay_placements_as_csv(replay_, run)});
      }
    }
    const double seconds = seconds_since(started);
    if (!report_.empty()) files.push_back({report_, replay_as_html(summaries)});
    KERF_TRY(write_files(files));
    const auto format = output_ == "json"  ? replay_as_json
                        : output_ == "csv" ? replay_as_csv
                                           : replay_as_table;
    KERF_TRY(write_to_stdout(format(summaries)));
    print_note(
        fmt::format("Replayed {} in {:.3f} s.", count_of(replay_.jobs.size(), "job"), seconds));
    for (const OutputFile& file : files) print_note("Wrote " + file.path);
    return {};
  }

 private:
  Result<> read_flags() {
    if (order_ == "both" && !placements_.empty()) {
      return bad_input("--placements needs one --order, not both.");
    }
    if (order_ == "fifo" && !forecasts_.empty()) {
      return bad_input("--forecasts needs the order kerf, which the forecasts assume.");
    }
    if (history_.rents_nodes() &&
        (order_ != "kerf" || !faults_.empty() || !usage_file_.empty() || !forecasts_.empty())) {
      return bad_input(
          "--node-groups cannot go with --faults, --usage, --forecasts or another --order.");
    }
    KERF_TRY(sharing_.apply_to(replay_.engine));
    replay_.grace = KERF_TRY(parse_duration_flag("--grace", grace_));
    if (!checkpoints_.empty()) {
      replay_.checkpoints =
          std::max(KERF_TRY(parse_duration_flag("--checkpoint-every", checkpoints_)), Millis(1));
    }
    replay_.notice = KERF_TRY(parse_duration_flag("--eviction-notice", notice_));
    if (replay_.tells_checkpoints && !replay_.checkpoints) {
      return bad_input("--tell-checkpoints needs --checkpoint-every.");
    }
    std::vector<std::string> inputs = history_.files();
    inputs.insert(inputs.end(), {usage_file_, faults_});
    return check_outputs({placements_, forecasts_, report_}, std::move(inputs));
  }

  Result<> read_files() {
    InputExtras extras;
    KERF_TRY(history_.read(replay_, extras));
    if (!usage_file_.empty() && usage_file_ != "generated") {
      KERF_TRY(read_usage_file(extras.warnings));
    }
    if (!faults_.empty()) {
      replay_.faults = KERF_TRY(read_faults(faults_, replay_.nodes, replay_.engine.seed, extras));
    }
    std::ranges::for_each(extras.notes, print_note);
    print_warnings(extras.warnings);
    return {};
  }

  Result<> read_usage_file(Warnings& warnings) {
    usage_ = KERF_TRY(read_usage(usage_file_));
    std::set<std::string_view> unknown;
    for (const auto& [job, series] : usage_) unknown.insert(job);
    for (const TimedJob& job : replay_.jobs) unknown.erase(job.name);
    if (unknown.empty()) return {};
    warnings.push_back(fmt::format("{}: the trace lacks {} of this file, such as {}.", usage_file_,
                                   count_of(unknown.size(), "job"), in_quotes(*unknown.begin())));
    return {};
  }

  Result<ReplayRun> play(Replay::Order order, ReplayObserver* observer) const {
    std::optional<SimulatedCloud> cloud;
    if (history_.rents_nodes()) cloud.emplace(replay_, KERF_TRY(history_.cloud_options(replay_)));
    ProgressBar bar(progress_);
    return run_replay(
        replay_, order, [&bar](double fraction) { bar.show(fraction); }, observer,
        cloud ? &*cloud : nullptr);
  }

  Replay replay_;
  HistoryFlags history_;
  SharingFlags sharing_;
  std::string faults_;
  std::string order_ = "kerf";
  std::string grace_ = "30s";
  std::string checkpoints_;
  std::string notice_ = "0s";
  std::string usage_file_;
  UsageByJob usage_;
  std::uint64_t batch_cpu_percent_ = kDefaultTiers.batch_cpu_percent;
  std::uint64_t batch_memory_percent_ = kDefaultTiers.batch_memory_percent;
  std::uint64_t evict_memory_percent_ = kDefaultTiers.evict_memory_percent;
  std::string output_ = "table";
  std::string placements_;
  std::string forecasts_;
  std::string report_;
  std::string progress_ = "auto";
};

}  // namespace

std::unique_ptr<Command> make_replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace kerf
