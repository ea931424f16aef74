#include "tools/evaluate/evaluate_history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/parallel.h"
#include "base/text.h"
#include "model/forecast.h"
#include "sim/run/replay_summary.h"

namespace kerf {
namespace {

using JobWaits = std::vector<std::optional<Millis>>;  // By job. Absent if it never starts.

// The nodes are searched to within this fraction of the cluster.
constexpr std::size_t kPrecision = 100;

struct WaitTotals {
  std::size_t jobs = 0;
  Millis waited;

  void add(Millis wait) {
    ++jobs;
    waited += wait;
  }
  Millis mean() const {
    return Millis(waited.count() / std::max<std::int64_t>(static_cast<std::int64_t>(jobs), 1));
  }
  double mean_minutes() const {
    return std::round(static_cast<double>(mean().count()) / 6000) / 10;
  }
};

// kube-scheduler starts whatever fits, and has no queues.
Replay under_kube_scheduler(Replay replay) {
  replay.engine.policy = "kube-scheduler";
  replay.engine.keep_room_after.reset();
  std::erase_if(replay.objects,
                [](const ClusterObject& one) { return std::holds_alternative<Queue>(one); });
  return replay;
}

Result<JobWaits> waits_in(const Replay& replay) {
  return wait_of_each_job(replay, KERF_TRY(run_replay(replay, Replay::Order::kKerf)));
}

MilliGpu capacity_of(std::span<const Node> nodes) {
  MilliGpu capacity;
  for (const Node& node : nodes) capacity += gpu_capacity(node);
  return capacity;
}

// Takes `count` of the nodes with GPUs away, evenly spread over the list.
std::vector<Node> without_gpu_nodes(std::vector<Node> nodes, std::size_t count, std::size_t of) {
  std::size_t seen = 0;
  std::erase_if(nodes, [&](const Node& node) {
    if (node.gpus.empty()) return false;
    ++seen;
    return seen * count / of != (seen - 1) * count / of;
  });
  return nodes;
}

class HistoryEvaluation {
 public:
  HistoryEvaluation(const Replay& history, const Assumptions& assumptions)
      : history_(&history), assumptions_(&assumptions) {}

  Result<CommandOutput> run() && {
    const std::vector<TimedJob>& jobs = history_->jobs;
    for (const TimedJob& job : jobs) baseline_.push_back(job.recorded_wait);
    is_recorded_ = std::ranges::any_of(baseline_, &std::optional<Millis>::has_value);
    if (!is_recorded_) baseline_ = KERF_TRY(waits_in(under_kube_scheduler(*history_)));
    const bool has_shares =
        assumptions_->half_gpu_percent > 0 || std::ranges::any_of(jobs, [](const TimedJob& job) {
          return std::ranges::any_of(job.pods,
                                     [](const Pod& pod) { return pod.request.gpu.is_share(); });
        });
    // The last of these finds the nodes that kube-scheduler could spare too.
    std::vector<Result<Step>> steps(has_shares ? 4 : 3);
    parallel_for(steps.size(), 2, [&](std::size_t gain) {
      steps[gain] = gain + 1 < steps.size()
                        ? measure(with_features(*history_, gain, *assumptions_), &baseline_)
                        : measure(under_kube_scheduler(*history_), nullptr);
    });
    for (Result<Step>& step : steps) steps_.push_back(KERF_TRY(std::move(step)));
    spare_anyway_ = steps_.back().spare;
    steps_.pop_back();
    for (Step& step : steps_) step.spare -= std::min(step.spare, spare_anyway_);
    if (!has_shares) steps_.push_back(steps_.back());
    return report();
  }

 private:
  struct Step {
    JobWaits waits;
    MilliGpu spare;  // The GPUs that could be taken away.
  };

  // The waits of the jobs that start both in the baseline and in `among`.
  WaitTotals totals_of(const JobWaits& waits, const JobWaits& among) const {
    WaitTotals totals;
    for (std::size_t job = 0; job < waits.size(); ++job) {
      if (waits[job] && among[job] && baseline_[job]) totals.add(*waits[job]);
    }
    return totals;
  }

  // Finds by bisection how many nodes can go, while every job still starts and the mean wait is no
  // longer than in `to_match`. If that is null, the wait to match is the one with all nodes.
  Result<Step> measure(Replay replay, const JobWaits* to_match) const {
    Step step{KERF_TRY(waits_in(replay))};
    const WaitTotals allowed = totals_of(to_match != nullptr ? *to_match : step.waits, step.waits);
    const auto is_as_good = [&](const JobWaits& waits) {
      const WaitTotals totals = totals_of(waits, step.waits);
      return totals.jobs == allowed.jobs && totals.waited <= allowed.waited;
    };
    if (allowed.jobs == 0 || !is_as_good(step.waits)) return step;
    const auto all = static_cast<std::size_t>(
        std::ranges::count_if(replay.nodes, [](const Node& node) { return !node.gpus.empty(); }));
    std::size_t good = 0;
    std::size_t bad = all;
    // An overloaded cluster is slow to replay, so the search starts with few nodes taken away.
    for (std::size_t stride = std::max<std::size_t>(all / 16, 1);
         bad - good > std::max<std::size_t>(all / kPrecision, 1); stride *= 2) {
      const std::size_t count = std::min(good + stride, (good + bad) / 2);
      replay.nodes = without_gpu_nodes(history_->nodes, count, all);
      if (is_as_good(KERF_TRY(waits_in(replay)))) {
        good = count;
        step.spare = capacity_of(history_->nodes) - capacity_of(replay.nodes);
      } else {
        bad = count;
      }
    }
    return step;
  }

  CommandOutput report() const {
    GpusWon won;
    for (std::size_t gain = 0; gain < won.size(); ++gain) {
      won.at(gain) = steps_[gain].spare - (gain > 0 ? steps_[gain - 1].spare : MilliGpu());
    }
    CommandOutput output = report_of_gains(won, capacity_of(history_->nodes), *assumptions_);
    const JobWaits& under_kerf = steps_.back().waits;
    const WaitTotals before = totals_of(baseline_, under_kerf);
    const WaitTotals after = totals_of(under_kerf, under_kerf);
    output.summary.push_back(fmt::format(
        "With all its GPUs, the mean wait of {} would be {} instead of {}.",
        count_of(after.jobs, "job"), rough_duration(after.mean()), rough_duration(before.mean())));
    const auto never =
        static_cast<std::size_t>(std::ranges::count(under_kerf, std::optional<Millis>()));
    if (never > 0) {
      output.summary.push_back(fmt::format(
          "{} would never start, and are left out. kerf replay says why.", count_of(never, "job")));
    }
    output.figures.insert(output.figures.end(),
                          {{"baseline", is_recorded_ ? "recorded" : "kube-scheduler"},
                           {"jobs", after.jobs},
                           {"never_started", never},
                           {"baseline_mean_wait_seconds", before.mean().count() / 1000},
                           {"mean_wait_seconds", after.mean().count() / 1000}});
    CommandOutput::Table& table = output.add_table("steps", "As each feature is added",
                                                   {"step", "gpus_won", "mean_wait_minutes"});
    table.rows.push_back({"today", Cell(), before.mean_minutes()});
    for (std::size_t gain = 0; gain < won.size(); ++gain) {
      table.rows.push_back({kGains.at(gain), won.at(gain),
                            totals_of(steps_[gain].waits, under_kerf).mean_minutes()});
    }
    add_caveats(before, output);
    add_teams(output);
    add_assumptions(
        {is_recorded_ ? "The baseline is the recorded waits. Any that came from holds or "
                        "dependencies count toward order."
                      : "The history records no waits, so the baseline is its replay under the "
                        "policy kube-scheduler.",
         "A GPU is won if it can go without making the mean wait longer than in the baseline.",
         "The nodes were all there all the time, and ran only these jobs.",
         "Each job would be submitted at the same time, and run for as long.",
         history_->tells_durations ? "Each job declares its true run time."
                                   : "No job declares a run time."},
        *assumptions_, output);
    return output;
  }

  void add_caveats(const WaitTotals& before, CommandOutput& output) const {
    const JobWaits& under_kerf = steps_.back().waits;
    if (totals_of(under_kerf, under_kerf).waited > before.waited) {
      output.summary.emplace_back(
          "So jobs would wait longer on average. Kerf keeps room for large jobs, which delays "
          "small "
          "ones unless they declare their run times. Try --tell-durations.");
    } else if (totals_of(steps_.front().waits, under_kerf).waited > before.waited) {
      output.summary.emplace_back(
          "Kerf's order alone would lengthen the mean wait, as it keeps room for large jobs. The "
          "gain from packing is what remains.");
    }
    const auto unrecorded = std::ranges::count(baseline_, std::optional<Millis>());
    if (is_recorded_ && unrecorded > 0) {
      output.summary.push_back(fmt::format("The waits leave out {} with no recorded wait.",
                                           count_of(static_cast<std::size_t>(unrecorded), "job")));
    }
    output.figures.emplace_back("gpus_spare_anyway", spare_anyway_);
    if (spare_anyway_ == MilliGpu()) return;
    output.summary.push_back(fmt::format(
        "Not counted as won: {} that could go under kube-scheduler too.", in_gpus(spare_anyway_)));
  }

  void add_teams(CommandOutput& output) const {
    std::map<std::string, std::pair<WaitTotals, WaitTotals>> teams;
    for (std::size_t job = 0; job < baseline_.size(); ++job) {
      const std::optional<Millis>& wait = steps_.back().waits[job];
      if (!wait || !baseline_[job]) continue;
      const PodConstraints& pod = *history_->jobs[job].pods.front().constraints;
      auto& [before, after] = teams[tenant_of({pod.name_space, pod.scheduling->queue})];
      before.add(*baseline_[job]);
      after.add(*wait);
    }
    CommandOutput::Table& table = output.add_table(
        "teams", "Mean waits by team", {"team", "jobs", "minutes_today", "minutes_under_kerf"});
    for (const auto& [name, waits] : teams) {
      table.rows.push_back({name.empty() ? "(none)" : name, waits.first.jobs,
                            waits.first.mean_minutes(), waits.second.mean_minutes()});
    }
  }

  const Replay* history_;
  const Assumptions* assumptions_;
  JobWaits baseline_;
  bool is_recorded_ = false;
  MilliGpu spare_anyway_;
  std::vector<Step> steps_;  // One for each of kGains.
};

}  // namespace

Result<CommandOutput> evaluate_history(const Replay& history, const Assumptions& assumptions) {
  return HistoryEvaluation(history, assumptions).run();
}

}  // namespace kerf
