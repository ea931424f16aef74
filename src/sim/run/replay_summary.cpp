#include "sim/run/replay_summary.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <variant>

#include <absl/container/inlined_vector.h>
#include <fmt/format.h>

#include "base/text.h"
#include "model/job_size_class.h"
#include "scheduler/quota/entitlements.h"
#include "sim/run/rental_summary.h"

namespace kerf {
namespace {

constexpr std::size_t kSamples = 1000;

double whole_gpus(WideInt milli) { return static_cast<double>(milli) / 1000; }

Waits waits_of(std::string name, std::vector<std::optional<Millis>> all) {
  Waits waits{std::move(name), all.size()};
  waits.never_started = std::erase(all, std::nullopt);
  if (all.empty()) return waits;
  std::ranges::sort(all);
  for (const auto& wait : all) waits.mean += in_seconds(*wait);
  waits.mean /= static_cast<double>(all.size());
  const auto percentile = [&all](std::size_t percent) {
    return in_seconds(*all[(((all.size() * percent) + 99) / 100) - 1]);
  };
  waits.median = percentile(50);
  waits.p99 = percentile(99);
  waits.most = percentile(100);
  return waits;
}

// Assigns each job to a queue: one of the replay's, or an extra one for each tenant that has none.
class JobQueues {
 public:
  explicit JobQueues(const Replay& replay) {
    for (const ClusterObject& object : replay.objects) {
      if (std::holds_alternative<Queue>(object) || std::holds_alternative<Namespace>(object)) {
        object_store_.put(object);
      }
    }
    tree_.rebuild();
    std::set<std::string> tenants_without_queue;
    for (const TimedJob& job : replay.jobs) {
      const PodConstraints& constraints = *job.pods.front().constraints;
      if (tree_.membership_of(constraints).queue == QueueTree::kUnqueued) {
        tenants_without_queue.insert(constraints.name_space);
      }
    }
    for (const std::string& name : tenants_without_queue) {
      if (!name.empty() && object_store_.find<Queue>(name) == nullptr) {
        object_store_.put(Queue{.name = name, .default_for_namespaces = {name}});
      }
    }
    tree_.rebuild();
    for (const TimedJob& job : replay.jobs) {
      of_job_.push_back(tree_.membership_of(*job.pods.front().constraints).queue);
    }
  }

  const QueueTree& tree() const { return tree_; }
  QueueId of_job(std::size_t job) const { return of_job_[job]; }

 private:
  ObjectStore object_store_;
  QueueTree tree_{object_store_};
  std::vector<QueueId> of_job_;
};

// An amount of each vendor's GPUs for each queue at each of kSamples evenly spaced times, in
// thousandths.
class QueueSamples {
 public:
  QueueSamples(std::size_t queues, Millis end)
      : step_((end.count() / std::int64_t{kSamples}) + 1), current_(queues * kGpuVendors.size()) {}

  Millis time_of(std::size_t sample) const { return step_ * static_cast<std::int64_t>(sample); }

  void add(QueueId queue, GpuVendor vendor, Millis from, std::optional<Millis> until,
           MilliGpu amount) {
    const auto first_at = [this](Millis time) {
      return static_cast<std::size_t>((time + step_ - Millis(1)).count() / step_.count());
    };
    changes_[first_at(from)].emplace_back(slot_of(queue, vendor), amount.count());
    if (until) changes_[first_at(*until)].emplace_back(slot_of(queue, vendor), -amount.count());
  }

  // REQUIRES: every add() has been called, and `sample` is 0 or follows the current sample.
  void advance_to(std::size_t sample) {
    for (const auto& [slot, change] : changes_[sample]) current_[slot] += change;
  }

  std::int64_t current(QueueId queue, GpuVendor vendor) const {
    return current_[slot_of(queue, vendor)];
  }

 private:
  static std::size_t slot_of(QueueId queue, GpuVendor vendor) {
    return (queue.index() * kGpuVendors.size()) + static_cast<std::size_t>(vendor);
  }

  Millis step_;
  std::vector<std::vector<std::pair<std::size_t, std::int64_t>>> changes_{kSamples +
                                                                          1};  // By sample.
  std::vector<std::int64_t> current_;                                          // By slot_of().
};

struct Entitlements {
  std::vector<QuotaKey> keys;
  std::vector<Entitlement> by_queue;
  std::vector<std::size_t> vendor_keys;
};

// How much of a key one queue's jobs hold or wait for.
using KeyDemand = std::tuple<QueueId, std::size_t, std::int64_t>;

// A cluster that rents nodes is taken to have all that it ever rented.
Entitlements entitlements_for(const Replay& replay, const ReplayRun& run, const QueueTree& tree) {
  Ledger ledger(NodeOrder::kAsAdded);
  for (const Node& node : replay.nodes) ledger.put_node(node);
  for (std::size_t i = 0; run.rentals && i < run.rentals->size(); ++i) {
    ledger.put_node((*run.rentals)[i].node);
  }
  const CostModel cost_model(ledger, keys_named_in(tree));
  return {cost_model.keys(), entitlements_in(tree, cost_model), cost_model.vendor_keys()};
}

// Returns each queue's fair share, indexed by QueueId, if the queues with jobs have these demands.
std::vector<Amounts> shares_for(const QueueTree& tree, const Entitlements& entitlements,
                                const std::vector<KeyDemand>& gpu_demands) {
  std::vector<Amounts> demands(tree.id_limit(), Amounts(entitlements.keys.size()));
  for (const auto& [id, key, demand] : gpu_demands) {
    for (const QueueId one : tree[id].path) demands[one.index()][key] += demand;
  }
  return fair_shares(tree, entitlements.by_queue, entitlements.keys, std::move(demands));
}

void add_samples(const Entitlements& entitlements, const QueueTree& tree, QueueSamples running,
                 QueueSamples waiting, std::map<QueueId, QueueSummary>& queues,
                 ReplaySummary& summary) {
  std::vector<std::pair<double, double>> received_and_due(tree.id_limit());
  std::vector<KeyDemand> last_demands;
  std::vector<Amounts> shares;
  // The queues are walked for each sample, which is much faster in a list than in the map.
  std::vector<std::pair<QueueId, QueueSummary*>> listed;
  for (auto& [id, queue] : queues) {
    queue.allocated.reserve(kSamples);
    listed.emplace_back(id, &queue);
  }
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    running.advance_to(sample);
    waiting.advance_to(sample);
    summary.times.push_back(in_seconds(running.time_of(sample)));
    double& all_running = summary.allocated.emplace_back();
    double& all_waiting = summary.waiting.emplace_back();
    std::vector<KeyDemand> demands;
    for (const auto& [id, queue] : listed) {
      double& allocated = queue->allocated.emplace_back();
      for (const std::size_t key : entitlements.vendor_keys) {
        const GpuVendor vendor = entitlements.keys[key].vendor;
        allocated += whole_gpus(running.current(id, vendor));
        all_waiting += whole_gpus(waiting.current(id, vendor));
        demands.emplace_back(id, key, running.current(id, vendor) + waiting.current(id, vendor));
      }
      all_running += allocated;
    }
    if (demands != last_demands) shares = shares_for(tree, entitlements, demands);
    last_demands = std::move(demands);
    for (const auto& [id, key, demand] : last_demands) {
      const double due = whole_gpus(shares[id.index()][key]);
      received_and_due[id.index()].first +=
          std::min(whole_gpus(running.current(id, entitlements.keys[key].vendor)), due);
      received_and_due[id.index()].second += due;
    }
  }
  double sum = 0;
  double squares = 0;
  double queues_with_a_share = 0;
  for (auto& [id, queue] : queues) {
    const auto [received, due] = received_and_due[id.index()];
    if (due == 0) continue;
    queue.share_received = received / due;
    sum += queue.share_received;
    squares += queue.share_received * queue.share_received;
    ++queues_with_a_share;
  }
  if (squares > 0) summary.fairness = sum * sum / (queues_with_a_share * squares);
}

void add_waits(const Replay& replay, const ReplayRun& run, const JobQueues& tenants,
               std::map<QueueId, QueueSummary>& queues, ReplaySummary& summary) {
  using List = std::vector<std::optional<Millis>>;
  const List waits = wait_of_each_job(replay, run);
  std::map<std::size_t, List> by_size;
  std::map<QueueId, List> by_queue;
  for (std::size_t job = 0; job < waits.size(); ++job) {
    by_size[job_size_class(replay.jobs[job].total_gpu())].push_back(waits[job]);
    by_queue[tenants.of_job(job)].push_back(waits[job]);
  }
  summary.all = waits_of("all", waits);
  for (auto& [bracket, list] : by_size) {
    summary.by_size.push_back(
        waits_of(std::string(kJobSizeClasses.at(bracket).name), std::move(list)));
  }
  for (auto& [id, list] : by_queue) {
    queues[id].waits = waits_of(
        id == QueueTree::kUnqueued ? "(none)" : tenants.tree()[id].spec.name, std::move(list));
  }
}

FaultSummary summarise_faults(const Replay& replay, const ReplayRun& run) {
  std::vector<std::optional<Millis>> times;
  times.reserve(run.restarts.size());
  for (const auto& [failed, resumed] : run.restarts) {
    times.push_back(resumed ? std::optional(*resumed - failed) : std::nullopt);
  }
  FaultSummary summary{run.node_failures, waits_of("restarts", std::move(times))};
  double held = 0;
  for (const PodRun& pod : run.pods) {
    if (!pod.started) continue;
    const double gpus = whole_gpus(replay.jobs[pod.job].pods[pod.pod].request.total_gpu().count());
    const Millis time = pod.ended.value_or(run.end) - *pod.started;
    held += gpus * in_seconds(time) / 3600;
    summary.useful_gpu_hours += gpus * in_seconds(time - pod.lost - pod.stalled) / 3600;
    summary.stalled_gpu_hours += gpus * in_seconds(pod.stalled) / 3600;
  }
  if (held > 0) summary.useful_percent = 100 * summary.useful_gpu_hours / held;
  return summary;
}

}  // namespace

std::vector<std::optional<Millis>> wait_of_each_job(const Replay& replay, const ReplayRun& run) {
  std::vector<absl::InlinedVector<Millis, 1>> by_pod(replay.jobs.size());
  std::vector<bool> has_started(replay.jobs.size());
  for (const PodRun& pod : run.pods) {
    by_pod[pod.job].resize(replay.jobs[pod.job].pods.size());
    by_pod[pod.job][pod.pod] += pod.started.value_or(run.end) - pod.submitted;
    if (pod.started) has_started[pod.job] = true;
  }
  std::vector<std::optional<Millis>> waits(replay.jobs.size());
  for (std::size_t job = 0; job < waits.size(); ++job) {
    if (has_started[job]) waits[job] = std::ranges::max(by_pod[job]);
  }
  return waits;
}

ReplaySummary summarise(const Replay& replay, const ReplayRun& run) {
  ReplaySummary summary{.order = run.order, .seconds = in_seconds(run.end)};
  for (const Node& node : replay.nodes) summary.gpus += whole_gpus(gpu_capacity(node).count());
  const JobQueues tenants(replay);
  std::map<QueueId, QueueSummary> queues;
  add_waits(replay, run, tenants, queues, summary);

  Millis window = std::ranges::max_element(replay.jobs, {}, &TimedJob::submitted)->submitted;
  if (window == Millis()) window = run.end;
  QueueSamples running(tenants.tree().id_limit(), run.end);
  QueueSamples waiting = running;
  double gpu_seconds = 0;
  std::set<std::uint32_t> timed_out;
  std::set<std::uint32_t> ended_idle;
  for (const PodRun& pod : run.pods) {
    if (pod.has_timed_out) timed_out.insert(pod.job);
    if (pod.was_idle) ended_idle.insert(pod.job);
    const QueueId queue = tenants.of_job(pod.job);
    const MilliGpu size = replay.jobs[pod.job].pods[pod.pod].request.total_gpu();
    // A pod that never started does not count as unmet demand.
    if (!pod.started) continue;
    const GpuVendor vendor = pod.gpus.empty()
                                 ? GpuVendor::kNvidia
                                 : node_of(replay, run, pod).gpus[*pod.gpus.begin()].vendor;
    waiting.add(queue, vendor, pod.submitted, pod.started, size);
    running.add(queue, vendor, *pod.started, pod.ended, size);
    const double gpus = whole_gpus(size.count());
    const Millis ended = pod.ended.value_or(run.end);
    queues[queue].gpu_hours += gpus * in_seconds(ended - *pod.started) / 3600;
    gpu_seconds += gpus * in_seconds(std::min(ended, window) - std::min(*pod.started, window));
    summary.evictions += pod.was_evicted ? 1 : 0;
    summary.gpu_hours_lost += gpus * in_seconds(pod.lost) / 3600;
  }
  summary.jobs_timed_out = timed_out.size();
  summary.jobs_ended_idle = ended_idle.size();
  double capacity = summary.gpus * in_seconds(window);
  if (run.rentals) {
    summary.rentals = summarise_rentals(replay, run);
    summary.gpus += summary.rentals->most_gpus;
    capacity += rented_gpu_hours(run, window) * 3600;
  }
  if (capacity > 0) summary.allocated_percent = 100 * gpu_seconds / capacity;
  add_samples(entitlements_for(replay, run, tenants.tree()), tenants.tree(), std::move(running),
              std::move(waiting), queues, summary);
  if (!replay.faults.empty()) summary.faults = summarise_faults(replay, run);
  for (auto& [id, queue] : queues) summary.by_queue.push_back(std::move(queue));
  std::ranges::sort(summary.by_queue, {},
                    [](const QueueSummary& queue) { return queue.waits.name; });
  return summary;
}

std::vector<std::string> queue_warnings(const Replay& replay) {
  const JobQueues tenants(replay);
  const QueueTree& tree = tenants.tree();
  std::set<QueueId> used{QueueTree::kRoot, QueueTree::kUnqueued};
  for (std::size_t job = 0; job < replay.jobs.size(); ++job) {
    const auto& path = tree[tenants.of_job(job)].path;
    used.insert(path.begin(), path.end());
  }
  std::vector<std::string> warnings;
  for (const QueueId id : tree.top_down()) {
    const std::string name = in_quotes(tree[id].name);
    if (!tree[id].spec.problem.empty()) {
      warnings.push_back(fmt::format("the queue {} is invalid. {}", name, tree[id].spec.problem));
    } else if (!used.contains(id)) {
      warnings.push_back(
          fmt::format("no job is in the queue {}. A tenant goes to the queue of its name, or to "
                      "one that lists it under namespaces.",
                      name));
    }
  }
  return warnings;
}

}  // namespace kerf
