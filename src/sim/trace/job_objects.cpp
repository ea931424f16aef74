#include "sim/trace/job_objects.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/pod_codec.h"
#include "k8s/objects/scheduling_policy_codec.h"
#include "k8s/workloads/kinds/workload_kind.h"
#include "model/limits.h"
#include "sim/trace/manifests.h"

namespace kerf {
namespace {

std::optional<Millis> read_status_time(const Json& field) {
  if (!field.exists()) return std::nullopt;
  const std::optional<Millis> time = parse_timestamp(field.text());
  if (!time) field.reject_value("not a time such as 2024-05-06T08:00:00Z.");
  return time;
}

// A Job that has failed has no completion time.
std::optional<Millis> end_of_job(const Json& job) {
  for (const Json& condition : job["status"]["conditions"].items()) {
    if (condition["type"].text() == "Failed" && condition["status"].text() == "True") {
      return read_status_time(condition["lastTransitionTime"]);
    }
  }
  return read_status_time(job["status"]["completionTime"]);
}

// The template's rules about other pods and its volumes are left out, since the file has neither.
std::vector<Pod> pods_of_job(const Json& job, const std::string& name) {
  const PodSet pods = read_job_pods(job["spec"]);
  Pod pod = decode_pod(pods.pod_template).pod;
  SchedulingPolicy scheduling;
  read_queue(job["metadata"], scheduling);
  if (scheduling.queue.empty()) read_queue(pods.pod_template["metadata"], scheduling);
  scheduling.queue_is_optional = true;
  if (pods.count > 1) {
    scheduling.gang = name;
    scheduling.gang_spec = Shared(GangSpec{.minimum = pods.count});
  }
  const Affinity& affinity = *pod.constraints->affinity;
  pod.name = name;
  pod.constraints = Shared(
      PodConstraints{.name_space = namespace_of(job),
                     .affinity = Shared(Affinity{affinity.node_selector, affinity.node_terms}),
                     .scheduling = Shared(std::move(scheduling))});
  std::vector<Pod> all(static_cast<std::size_t>(pods.count), pod);
  return all;
}

}  // namespace

Result<std::vector<TimedJob>> parse_job_objects(std::string_view file, std::string_view text,
                                                InputExtras& extras) {
  std::vector<TimedJob> jobs;
  if (text.find("startTime") == std::string_view::npos) return jobs;
  const DocumentFile document = KERF_TRY(DocumentFile::parse(text, std::string(file)));
  std::vector<KindAndObject> objects = KERF_TRY(objects_in(document));
  const std::size_t others = std::erase_if(objects, [](const KindAndObject& one) {
    return one.kind != "Job" ||
           (one.object["apiVersion"].exists() && one.object["apiVersion"].text() != "batch/v1");
  });
  bool has_any_ended = false;
  for (const auto& [kind, object] : objects) {
    has_any_ended |= end_of_job(object).has_value();
    KERF_TRY(document.check(object, "Job " + in_quotes(name_of(object))));
  }
  if (!has_any_ended) {
    if (!objects.empty()) {
      extras.notes.push_back(
          fmt::format("{}: no Job has ended, so all are submitted at once, as manifests.", file));
    }
    return jobs;
  }

  std::vector<std::pair<std::size_t, Millis>> running;
  Millis last;
  std::size_t pods = 0;
  for (const auto& [kind, object] : objects) {
    const std::optional<Millis> started = read_status_time(object["status"]["startTime"]);
    const std::optional<Millis> ended = end_of_job(object);
    const Json created = object["metadata"]["creationTimestamp"];
    if (!created.exists()) created.reject("is missing.");
    TimedJob job{.name = namespaced_name_of(object),
                 .submitted = read_status_time(created).value_or(Millis())};
    job.pods = pods_of_job(object, job.name);
    pods += job.pods.size();
    if (pods > kMaxPods) object.reject(fmt::format("makes over {} pods in all.", kMaxPods));
    KERF_TRY(document.check(object, "Job " + in_quotes(name_of(object))));
    if (!started || job.pods.empty()) continue;
    job.recorded_wait = std::max(*started - job.submitted, Millis());
    job.duration = std::max(ended.value_or(*started) - *started, Millis());
    last = std::max({last, *started, ended.value_or(last)});
    if (!ended) running.emplace_back(jobs.size(), *started);
    jobs.push_back(std::move(job));
  }
  for (const auto& [job, started] : running) jobs[job].duration = last - started;
  extras.notes.push_back(fmt::format(
      "{}: took each Job's run time from its status, and left out {} that never started and {}.",
      file, count_of(objects.size() - jobs.size(), "Job"), count_of(others, "other object")));
  // Without a queueing system every Job starts at once, which says nothing of its pods' waits.
  if (std::ranges::all_of(
          jobs, [](const TimedJob& job) { return job.recorded_wait <= Millis(10'000); })) {
    for (TimedJob& job : jobs) job.recorded_wait.reset();
  }
  extras.warnings.push_back(
      fmt::format("{}: a Job starts when it is no longer suspended, so any time that its pods were "
                  "pending counts as run time.",
                  file));
  return jobs;
}

}  // namespace kerf
