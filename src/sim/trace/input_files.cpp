#include "sim/trace/input_files.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "model/gpu_model.h"
#include "sim/trace/job_objects.h"
#include "sim/trace/manifests.h"
#include "sim/trace/openb.h"
#include "sim/trace/timed_traces.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxListed = 10;

// If the name does not show the format, as with a pipe, the content decides.
bool is_manifest(std::string_view path, std::string_view text) {
  if (path.ends_with(".yaml") || path.ends_with(".yml") || path.ends_with(".json")) return true;
  const std::string_view start = trimmed(text).substr(0, 1 << 16);
  const auto has = [start](std::string_view key) { return start.find(key) != std::string::npos; };
  return start.starts_with('{') || has("apiVersion: ") || has("kind: Pod") || has("kind: Node") ||
         has("\"kind\":");
}

template <typename T>
Result<std::vector<T>> refuse_if_empty(Result<std::vector<T>> items, std::string_view path,
                                       std::string_view noun) {
  if (items && items->empty()) return bad_input("{}:1: the file has no {}.", path, noun);
  return items;
}

std::string list_of(const std::set<std::string>& products) {
  std::vector<std::string> shown;
  for (const std::string& product : products) {
    if (!product.empty() && shown.size() < kMaxListed) shown.push_back(in_quotes(product));
  }
  if (shown.empty()) return "no GPU of a known model";
  return fmt::format("{}{}", fmt::join(shown, ", "), products.size() > kMaxListed ? ", ..." : "");
}

std::vector<TimedJob> jobs_of(std::vector<Pod> pods) {
  std::vector<TimedJob> jobs;
  std::map<std::string, std::size_t> by_gang;
  for (Pod& pod : pods) {
    const SchedulingPolicy& scheduling = *pod.constraints->scheduling;
    const std::size_t position =
        scheduling.gang.empty() ? jobs.size()
                                : by_gang.try_emplace(scheduling.gang, jobs.size()).first->second;
    if (position == jobs.size()) {
      jobs.push_back({scheduling.gang.empty() ? pod.name : scheduling.gang});
    }
    TimedJob& job = jobs[position];
    job.submitted = std::max(job.submitted, pod.created);
    job.duration = std::max(job.duration, scheduling.run_time);
    job.pods.push_back(std::move(pod));
  }
  return jobs;
}

Result<std::vector<TimedJob>> parse_job_manifests(std::string_view path, std::string_view text,
                                                  InputExtras& extras) {
  Result<std::vector<TimedJob>> history = parse_job_objects(path, text, extras);
  if (!history || !history->empty()) return history;
  return parse_pod_manifests(path, text, extras).map(jobs_of);
}

// Makes times count from the first submission, and returns that. An object without a time exists
// from the start.
Millis shift_times_to_first_job(std::vector<TimedJob>& jobs, InputExtras& extras,
                                bool zero_is_none) {
  std::optional<Millis> first;
  for (const TimedJob& job : jobs) {
    if (!zero_is_none || job.submitted != Millis()) {
      first = std::min(job.submitted, first.value_or(job.submitted));
    }
  }
  const auto shifted = [&first](Millis time) {
    return std::max(time - first.value_or(Millis()), Millis());
  };
  for (TimedJob& job : jobs) job.submitted = shifted(job.submitted);
  for (ClusterObject& object : extras.objects) {
    auto* window = std::get_if<MaintenanceWindow>(&object);
    if (window == nullptr || window->start == Millis()) continue;
    window->start = shifted(window->start);
    if (window->end) window->end = shifted(*window->end);
  }
  for (Pod& reservation : extras.reservations) {
    edit_scheduling(reservation.constraints, [&](SchedulingPolicy& scheduling) {
      auto& [owners, expires, once, unschedulable, moving_from, begins] = *scheduling.reservation;
      if (expires && (begins || reservation.created != Millis())) expires = shifted(*expires);
      if (begins) begins = shifted(*begins);
    });
    reservation.created = shifted(reservation.created);
  }
  return first.value_or(Millis());
}

}  // namespace

Result<std::vector<Node>> read_nodes(const std::string& path, InputExtras& extras) {
  const std::string text = KERF_TRY(read_text_file(path));
  return refuse_if_empty(is_manifest(path, text) ? parse_node_manifests(path, text, extras)
                                                 : parse_openb_nodes(path, text),
                         path, "nodes");
}

Result<std::vector<Pod>> read_pods(const std::string& path, InputExtras& extras) {
  const std::string text = KERF_TRY(read_text_file(path));
  return refuse_if_empty(is_manifest(path, text) ? parse_pod_manifests(path, text, extras)
                                                 : parse_openb_pods(path, text, extras.warnings),
                         path, "pods to place");
}

Result<std::vector<TimedJob>> read_jobs(const std::string& path, InputExtras& extras,
                                        const HistoryColumns::Choices& columns) {
  const std::string text = KERF_TRY(read_text_file(path));
  const bool has_manifests = is_manifest(path, text);
  if (has_manifests && !columns.empty()) {
    return bad_input("{} has manifests, but --columns is for CSV.", path);
  }
  std::vector<TimedJob> jobs =
      KERF_TRY(refuse_if_empty(has_manifests ? parse_job_manifests(path, text, extras)
                                             : parse_timed_trace(path, text, columns, extras),
                               path, "jobs"));
  extras.first_submission = shift_times_to_first_job(jobs, extras, has_manifests);
  return jobs;
}

Result<> read_queues(const std::string& path, InputExtras& extras) {
  const auto count = [&extras] {
    return std::ssize(extras.reservations) +
           std::ranges::count_if(extras.objects, [](const ClusterObject& cluster_object) {
             return std::holds_alternative<Queue>(cluster_object) ||
                    std::holds_alternative<MaintenanceWindow>(cluster_object);
           });
  };
  const auto before = count();
  const std::string text = KERF_TRY(read_text_file(path));
  KERF_TRY(parse_other_manifests(path, text, extras));
  if (count() > before) return {};
  return bad_input(
      "{}:1: the file has no Queue or Reservation of kerf.dev/v1alpha1, and no ElasticQuota.",
      path);
}

void warn_of_absent_models(std::string_view file, std::span<const Pod> pods,
                           std::span<const Node> nodes, Warnings& warnings) {
  std::set<std::string> products;
  std::set<std::string> pools;
  for (const Node& node : nodes) {
    for (const Gpu& gpu : node.gpus) {
      products.insert(gpu.product);
      if (!gpu.pools) continue;
      for (const GpuPool& pool : *gpu.pools) pools.insert(pool.stored_form());
    }
  }
  std::map<std::string, std::size_t> pods_by_model;
  for (const Pod& pod : pods) {
    for (const std::string& model : pod.request.models) ++pods_by_model[model];
    if (!pod.request.pool.is_any_model() && !pod.request.pool.is_shares()) {
      ++pods_by_model[pod.request.pool.stored_form()];
    }
  }
  std::size_t absent = 0;
  for (const auto& requested : pods_by_model) {
    const auto covers = [&](const std::string& name) {
      return model_covers(requested.first, name);
    };
    if (pools.contains(requested.first) || std::ranges::any_of(products, covers) ||
        ++absent > kMaxListed) {
      continue;
    }
    warnings.push_back(fmt::format("{}: no node has the model {}, named by {}. The nodes have {}.",
                                   file, in_quotes(requested.first),
                                   count_of(requested.second, "pod"), list_of(products)));
  }
  if (absent > kMaxListed) {
    warnings.push_back(fmt::format("{}: pods also name {} that no node has.", file,
                                   count_of(absent - kMaxListed, "further model")));
  }
}

void warn_of_held_pods(std::string_view file, std::span<const Pod> pods, InputExtras& extras) {
  std::set<std::string_view> claims;
  for (const ClusterObject& cluster_object : extras.objects) {
    if (const auto* claim = std::get_if<VolumeClaim>(&cluster_object)) claims.insert(claim->name);
  }
  if (!extras.reservations.empty() || std::ranges::any_of(pods, [](const Pod& pod) {
        return !pod.constraints->scheduling->gang.empty();
      })) {
    extras.warnings.push_back(
        fmt::format("{}: pods arrive one by one here, so gangs are refused and reservations left "
                    "out. `kerf replay` runs both.",
                    file));
  }
  std::string first;
  std::size_t held = 0;
  for (const Pod& pod : pods) {
    const auto missing = std::ranges::find_if(
        pod.constraints->volume_claims,
        [&claims](const VolumeClaimUse& use) { return !claims.contains(use.claim); });
    if ((!pod.hold && missing == pod.constraints->volume_claims.end()) || ++held > 1) continue;
    first = fmt::format(
        "{}: {}", in_quotes(pod.name),
        pod.hold ? pod.hold->message
                 : "No file has its PersistentVolumeClaim " + in_quotes(missing->claim) + '.');
  }
  if (held == 0) return;
  extras.warnings.push_back(fmt::format("{}: {} will be refused for a constraint. The first is {}",
                                        file, count_of(held, "pod"), first));
}

}  // namespace kerf
