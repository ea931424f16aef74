// JobSets, and the TrainJobs that run as JobSets.

#include <algorithm>
#include <map>
#include <utility>

#include "base/containers.h"
#include "k8s/dialects/gang_codec.h"
#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

constexpr const char* kReplicatedJobLabel = "jobset.sigs.k8s.io/replicatedjob-name";
constexpr const char* kJobIndexLabel = "jobset.sigs.k8s.io/job-index";
constexpr const char* kExclusiveTopology = "alpha.jobset.sigs.k8s.io/exclusive-topology";

// A job that waits for another to complete is in a later phase. One that waits for another of its
// own phase to be ready is staged.
void follow_dependencies(const Json& job, const std::map<std::string, int>& phases, PodSet& pods) {
  int last_awaited_running = -1;
  for (const Json& dependency : job["dependsOn"].items()) {
    const int* phase = find_or_null(phases, dependency["name"].text());
    if (phase == nullptr) continue;
    const bool must_complete = dependency["status"].text() == "Complete";
    pods.phase = std::max(pods.phase, *phase + (must_complete ? 1 : 0));
    if (!must_complete) last_awaited_running = std::max(last_awaited_running, *phase);
  }
  pods.is_staged |= last_awaited_running == pods.phase;
}

// With an exclusive topology, each Job has a domain to itself, and its other pods are refused until
// its first one is bound. So each Job is a staged gang of its own.
void make_each_job_a_gang(WorkloadShape& shape) {
  shape.copy_labels = {kJobIndexLabel};
  int phase = 0;
  for (PodSet& pods : shape.pod_sets) {
    pods.phase = phase++;
    pods.is_staged = !pods.required_level.empty();
  }
}

WorkloadShape read_job_set(const Json& object) {
  const Json spec = object["spec"];
  WorkloadShape shape{.role_label = kReplicatedJobLabel,
                      .is_a_gang = spec["network"]["enableDNSHostnames"].boolean(true),
                      .job_index_label = kJobIndexLabel,
                      .may_start_in_part = true,
                      .is_winding_down = spec["suspend"].boolean()};
  std::map<std::string, int> succeeded;
  for (const Json& status : object["status"]["replicatedJobsStatus"].items()) {
    succeeded[status["name"].text()] = read_pod_count(status["succeeded"], 0);
  }
  const auto exclusive_level_of = [&object](const Json& job) {
    const Json own = job["template"]["metadata"]["annotations"][kExclusiveTopology];
    return (own.exists() ? own : object["metadata"]["annotations"][kExclusiveTopology]).text();
  };
  const bool is_exclusive =
      std::ranges::any_of(spec["replicatedJobs"].items(),
                          [&](const Json& job) { return !exclusive_level_of(job).empty(); });
  const bool starts_in_order = spec["startupPolicy"]["startupPolicyOrder"].text() == "InOrder";
  std::map<std::string, int> phases;
  for (const Json& job : spec["replicatedJobs"].items()) {
    PodSet pods = read_job_pods(job["template"]["spec"]);
    pods.label_value = pods.role = job["name"].text();
    const int replicas = read_pod_count(job["replicas"], 1);
    const auto pods_of = [each = std::int64_t{pods.count}](int jobs) {
      return static_cast<int>(std::clamp<std::int64_t>(each * jobs, 0, kMaxGangSize + 1));
    };
    if (!is_exclusive) {
      pods.pods_per_job = std::exchange(pods.count, pods_of(replicas));
      pods.minimum = pods_of(replicas - succeeded[pods.role]);
    } else {
      shape.copies = std::max(shape.copies, replicas);
    }
    pods.required_level = exclusive_level_of(job);
    pods.is_staged = starts_in_order && !shape.pod_sets.empty();
    follow_dependencies(job, phases, pods);
    phases[pods.role] = pods.phase;
    shape.pod_sets.push_back(std::move(pods));
  }
  if (is_exclusive) make_each_job_a_gang(shape);
  return shape;
}

}  // namespace

std::vector<WorkloadKind> jobset_kinds() {
  return {{"jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets", read_job_set},
          {.api_version = "trainer.kubeflow.org/v1alpha1",
           .kind = "TrainJob",
           .resource = "trainjobs",
           .delegates = true}};
}

}  // namespace kerf
