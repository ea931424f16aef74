#include "kerf/history_flags.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/decimal.h"
#include "base/text.h"
#include "sim/run/claims.h"
#include "sim/run/job_splitting.h"
#include "sim/run/replay_summary.h"
#include "sim/trace/input_files.h"

namespace kerf {
namespace {

Result<> scale_arrival_rate(std::vector<TimedJob>& jobs, const std::string& text) {
  const auto number = Decimal::parse(text);
  const auto thousandths = number && !number->is_negative() ? number->scaled(3) : std::nullopt;
  if (!thousandths || thousandths->magnitude < 1 || thousandths->magnitude > 1'000'000'000) {
    return bad_input("--arrival-rate is {}, but it takes a number from 0.001 to 1000000.",
                     in_quotes(text));
  }
  for (TimedJob& job : jobs) {
    job.submitted = Millis(job.submitted.count() * 1000 / thousandths->magnitude);
    // The recorded waits are those of the real rate.
    if (thousandths->magnitude != 1000) job.recorded_wait.reset();
  }
  return {};
}

}  // namespace

void HistoryFlags::declare(Flags& flags) {
  flags.text("--nodes", "FILE", nodes_,
             "The cluster's nodes, as CSV in the format of the openb trace or as Node manifests "
             "in YAML or JSON.");
  flags.text("--jobs", "FILE", jobs_,
             "The jobs: the output of `sacct -P` or `kubectl get jobs -o json`, a CSV trace, or "
             "manifests. It needs --nodes.");
  flags.text("--columns", "NAME=HEADING,...", columns_,
             "Say which column of a CSV trace is the job, submit, duration, gpus, tenant and so "
             "on. By default, they are found by their usual headings.");
  flags.texts("--queues", "FILE", queues_,
              "Manifests of the Queues, ElasticQuotas, Namespaces, Reservations and "
              "MaintenanceWindows to replay the trace under.");
  flags.text("--arrival-rate", "X", rate_,
             "Submit the jobs X times as fast as the trace does. Their run times do not change.");
}

std::vector<std::string> HistoryFlags::files() const {
  std::vector<std::string> all = queues_;
  all.insert(all.end(), {nodes_, jobs_});
  return all;
}

Result<> HistoryFlags::read(Replay& replay, InputExtras& extras) const {
  if (nodes_.empty() || jobs_.empty()) return bad_input("give both --nodes and --jobs.");
  const HistoryColumns::Choices columns = KERF_TRY(HistoryColumns::parse_choices(columns_));
  replay.nodes = KERF_TRY(read_nodes(nodes_, extras));
  for (const std::string& path : queues_) KERF_TRY(read_queues(path, extras));
  replay.jobs = KERF_TRY(read_jobs(jobs_, extras, columns));
  std::vector<Pod*> pods;
  for (TimedJob& job : replay.jobs) {
    for (Pod& pod : job.pods) pods.push_back(&pod);
  }
  std::ranges::move(add_dra_gpus(replay.nodes, extras.objects, pods),
                    std::back_inserter(extras.warnings));
  KERF_TRY(scale_arrival_rate(replay.jobs, rate_));
  KERF_TRY(split_large_jobs(replay.jobs, replay.nodes));
  replay.objects = std::move(extras.objects);
  // A file that was given to several flags is read for each, which repeats its reservations.
  std::set<std::string> seen;
  for (Pod& reservation : extras.reservations) {
    if (seen.insert(reservation.constraints->uid).second) {
      replay.reservations.push_back(std::move(reservation));
    }
  }
  std::ranges::move(queue_warnings(replay), std::back_inserter(extras.warnings));
  return {};
}

}  // namespace kerf
