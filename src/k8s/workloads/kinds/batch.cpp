// Jobs and CronJobs.

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxCompletions = std::numeric_limits<std::int32_t>::max();

// Counts the indexes in a list such as "1,3-5".
std::int64_t count_indexes(const std::string& list) {
  std::int64_t count = 0;
  for (const std::string& range : split_list(list, ',')) {
    const std::size_t dash = range.find('-');
    const auto first = parse_unsigned(range.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_unsigned(range.substr(dash + 1));
    if (first && last && *first <= *last && *last < kMaxCompletions) {
      count += static_cast<std::int64_t>(*last - *first) + 1;
    }
  }
  return count;
}

// The first rule that matches a failed pod decides, and an evicted pod may have any exit code.
bool ignores_disruptions(const Json& failure_policy) {
  const auto is_a_disruption = [](const Json& condition) {
    return condition["type"].text() == "DisruptionTarget" && condition["status"].text() != "False";
  };
  for (const Json& rule : failure_policy["rules"].items()) {
    const bool ignores = rule["action"].text() == "Ignore";
    if (std::ranges::any_of(rule["onPodConditions"].items(), is_a_disruption)) return ignores;
    if (rule["onExitCodes"].exists() && !ignores) return false;
  }
  return false;
}

// The pods of an Indexed Job find each other through its subdomain. Without one, they are taken to
// be independent, as in a parameter sweep, and so are not a gang.
WorkloadShape read_job_spec(const Json& spec) {
  return {.pod_sets = {read_job_pods(spec)},
          .is_a_gang = spec["completionMode"].text() == "Indexed" &&
                       !spec["template"]["spec"]["subdomain"].text().empty(),
          .may_start_in_part = true,
          .is_winding_down = spec["suspend"].boolean(),
          .eviction_counts_as_failure = !ignores_disruptions(spec["podFailurePolicy"])};
}

WorkloadShape read_job(const Json& job) {
  WorkloadShape shape = read_job_spec(job["spec"]);
  PodSet& pods = shape.pod_sets.front();
  const Json completions = job["spec"]["completions"];
  const std::int64_t ended = job["status"]["succeeded"].integer(0, kMaxCompletions) +
                             count_indexes(job["status"]["failedIndexes"].text());
  const std::int64_t left =
      (completions.exists() ? completions.integer(0, kMaxCompletions) : pods.count) - ended;
  pods.minimum = static_cast<int>(std::clamp<std::int64_t>(left, 0, pods.count));
  // Kueue may admit such a Job with fewer pods than it was submitted with.
  const bool may_be_cut =
      job["metadata"]["annotations"]["kueue.x-k8s.io/job-min-parallelism"].exists();
  shape.pod_count = {*pods.minimum, may_be_cut ? std::numeric_limits<int>::max() : pods.count};
  // A work queue gets no new pods once one has succeeded.
  shape.is_winding_down |= !completions.exists() && ended > 0;
  return shape;
}

WorkloadShape read_cron_job(const Json& job) {
  return read_job_spec(job["spec"]["jobTemplate"]["spec"]);
}

}  // namespace

PodSet read_job_pods(const Json& spec) {
  const int parallelism = read_pod_count(spec["parallelism"], 1);
  const Json completions = spec["completions"];
  const std::int64_t most =
      completions.exists() ? completions.integer(0, kMaxCompletions) : parallelism;
  return {.count = static_cast<int>(std::min<std::int64_t>(parallelism, most)),
          .pod_template = spec["template"]};
}

std::vector<WorkloadKind> batch_kinds() {
  return {{"batch/v1", "Job", "jobs", read_job},
          {.api_version = "batch/v1",
           .kind = "CronJob",
           .resource = "cronjobs",
           .read = read_cron_job,
           .delegates = true,
           .runs_many = true,
           .is_a_service = true}};
}

}  // namespace kerf
