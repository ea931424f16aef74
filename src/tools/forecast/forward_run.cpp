#include "tools/forecast/forward_run.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <queue>
#include <set>
#include <string>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "model/job_size_class.h"
#include "scheduler/framework/deadline.h"
#include "tools/autoscale/node_shapes.h"
#include "tools/forecast/recent_jobs.h"
#include "tools/forecast/run_times.h"

namespace kerf {
namespace {

constexpr Millis kGracePeriod{30'000};  // Kubernetes' default, in which a victim exits.
// The engine may have timers for ever, so the run ends after this many with nothing else to come.
constexpr int kMaxIdleTimers = 32;
constexpr std::uint64_t kWorkPerStep = 30;

template <typename T>
using EarliestFirst =
    std::priority_queue<std::pair<Millis, T>, std::vector<std::pair<Millis, T>>, std::greater<>>;

// Submits jobs like the recent ones, at their recent rates.
class LaterArrivals {
 public:
  // It leaves out the kinds that would stand behind all of `jobs`.
  LaterArrivals(DryRun& dry_run, const ForecastHistory& history, std::span<const WaitingJob> jobs)
      : dry_run_(&dry_run) {
    const QueueTree& tree = dry_run.planning().quota().tree();
    std::set<QueueId> queues;
    std::int32_t lowest_priority = std::numeric_limits<std::int32_t>::max();
    for (const WaitingJob& job : jobs) {
      queues.insert(tree.membership_of(dry_run.constraints_of(job.pods.front())).queue);
      lowest_priority = std::min(lowest_priority, job.kind.priority);
    }
    for (const auto& [kind, recent] : history.recent_jobs) {
      const std::optional<Millis> interval = time_between_arrivals(history, recent);
      const PodConstraints constraints{
          .name_space = kind.name_space,
          .scheduling = Shared(SchedulingPolicy{.queue = kind.queue, .queue_is_optional = true})};
      if (!interval || (kind.priority <= lowest_priority &&
                        queues == std::set{tree.membership_of(constraints).queue})) {
        continue;
      }
      due_.emplace(dry_run.now() + Millis(interval->count() / 2), streams_.size());
      streams_.push_back({{.name = "later",
                           .request = recent.request,
                           .priority = kind.priority,
                           .constraints = Shared(constraints)},
                          kind,
                          *interval});
    }
  }

  std::optional<Millis> next_time() const {
    return due_.empty() || pods_ >= kMaxLaterPods ? std::nullopt : std::optional(due_.top().first);
  }

  // Notes the size of each new gang in `gang_sizes`.
  void submit_due(absl::flat_hash_map<std::string, MilliGpu>& gang_sizes) {
    while (next_time() && *next_time() <= dry_run_->now()) {
      const auto [time, position] = due_.top();
      const auto& [like, kind, interval] = streams_[position];
      due_.pop();
      due_.emplace(time + interval, position);
      Pod pod = like;
      if (kind.pods > 1) {
        PodConstraints constraints = *pod.constraints;
        SchedulingPolicy scheduling = *constraints.scheduling;
        // No real gang has a space in its name.
        scheduling.gang = fmt::format("later {}", pods_);
        scheduling.gang_spec = Shared(GangSpec{.minimum = kind.pods});
        gang_sizes[scheduling.gang] = kind.gpus;
        constraints.scheduling = Shared(std::move(scheduling));
        pod.constraints = Shared(std::move(constraints));
      }
      for (int member = 0; member < kind.pods; ++member) dry_run_->submit(pod);
      pods_ += kind.pods;
    }
  }

 private:
  static constexpr int kMaxLaterPods = 50'000;

  struct Stream {
    Pod like;
    JobKind kind;
    Millis interval;
  };

  DryRun* dry_run_;
  std::vector<Stream> streams_;
  EarliestFirst<std::size_t> due_;
  int pods_ = 0;
};

class ForwardRun {
 public:
  ForwardRun(DryRun& dry_run, const ForecastHistory& history, std::span<const WaitingJob> jobs,
             const ForwardRunOptions& options)
      : dry_run_(&dry_run),
        options_(&options),
        sampler_(history),
        arrivals_(dry_run, history, jobs),
        unstarted_(jobs.size()) {
    result_.waits.resize(jobs.size());
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      for (const PodId id : jobs[job].pods) job_of_pod_[id] = job;
    }
  }

  ForwardRunResult run() && {
    measure_jobs();
    plan_ends_of_running_pods();
    plan_arrivals_of_nodes();
    const WorkCounter& work = dry_run_->ledger().work();
    const WorkBudget budget(work, options_->most_work);
    for (note_binds(); unstarted_ > 0; note_binds()) {
      const std::optional<Millis> next = next_time();
      if (!next) break;
      if (budget.is_spent() || options_->stop.stop_requested()) {
        result_.cut_off_after = *next - began_;
        break;
      }
      dry_run_->ledger().work().add(kWorkPerStep);
      step_to(*next);
    }
    return std::move(result_);
  }

 private:
  using Undeclared = ForwardRunOptions::Undeclared;

  bool may_end(PodId id) const {
    const SchedulingPolicy& scheduling = *dry_run_->constraints_of(id).scheduling;
    return !scheduling.reservation &&
           (scheduling.run_time || scheduling.lifespan == Lifespan::kEnds);
  }

  JobGroup group_of(PodId id) const {
    const PodConstraints& pod = dry_run_->constraints_of(id);
    const MilliGpu* of_gang = find_or_null(gang_sizes_, pod.scheduling->gang);
    return {tenant_of({pod.name_space, pod.scheduling->queue}),
            job_size_class(of_gang != nullptr ? *of_gang : dry_run_->request_of(id).total_gpu())};
  }

  void measure_jobs() {
    MilliGpu declared;
    MilliGpu undeclared;
    for (std::size_t i = 0; i < dry_run_->pod_count(); ++i) {
      const SchedulingPolicy& scheduling = *dry_run_->constraints_of(PodId(i)).scheduling;
      const MilliGpu gpus = dry_run_->request_of(PodId(i)).total_gpu();
      if (!scheduling.gang.empty()) gang_sizes_[scheduling.gang] += gpus;
      if (may_end(PodId(i))) (scheduling.run_time ? declared : undeclared) += gpus;
    }
    result_.is_declared = options_->undeclared != Undeclared::kAsDrawn || declared > undeclared * 9;
  }

  void plan_ends_of_running_pods() {
    const std::vector<BoundPod>& running = dry_run_->snapshot().running;
    std::set<std::string_view> gangs;
    for (std::size_t i = 0; i < running.size(); ++i) {
      const std::string& gang = running[i].constraints->scheduling->gang;
      if (may_end(PodId(i)) && (gang.empty() || gangs.insert(gang).second)) {
        sampler_.count_running(group_of(PodId(i)), began_ - running[i].since);
      }
    }
    for (std::size_t i = 0; i < running.size(); ++i) {
      if (running[i].constraints->terminating) {
        ends_.emplace(began_ + kGracePeriod, PodId(i));
      } else {
        plan_end(PodId(i), std::min(running[i].since, began_));
      }
    }
  }

  // A node that is overdue is expected within a minute.
  void plan_arrivals_of_nodes() {
    const Snapshot& snapshot = dry_run_->snapshot();
    if (!snapshot.autoscaler || snapshot.autoscaler->wanted.empty()) return;
    const std::vector<NodeShape> shapes = learn_shapes(snapshot);
    const std::vector<std::string> racks = expected_racks(snapshot, shapes);
    for (std::size_t i = 0; i < racks.size(); ++i) {
      const WantedNode& wanted = snapshot.autoscaler->wanted[i];
      const NodeShape* shape = find_shape(shapes, wanted.shape);
      if (shape == nullptr) continue;
      const Millis ready_at =
          std::max(wanted.asked_at + shape->group.boot_time, began_ + Millis(60'000));
      result_.last_new_node_after = std::max(result_.last_new_node_after, ready_at - began_);
      append(new_nodes_[ready_at],
             events_of_new_node(*shape, fmt::format("new {}", wanted.id), racks[i]));
    }
  }

  // The members of a gang end together, unless they declare their run times.
  void plan_end(PodId id, Millis since) {
    if (!may_end(id)) return;
    const Millis now = dry_run_->now();
    const SchedulingPolicy& scheduling = *dry_run_->constraints_of(id).scheduling;
    if (scheduling.run_time && since + *scheduling.run_time >= now) {
      ends_.emplace(since + *scheduling.run_time, id);
      return;
    }
    if (options_->undeclared == Undeclared::kAtOnce) {
      ends_.emplace(now + Millis(1000), id);
      return;
    }
    if (options_->undeclared == Undeclared::kNever) {
      result_.lacks_run_times |= !dry_run_->request_of(id).gpu.is_none();
      return;
    }
    Millis own;
    Millis& end = scheduling.gang.empty() ? own : gang_ends_[scheduling.gang];
    if (end <= now) end = since + sampler_.draw(group_of(id), now - since);
    ends_.emplace(end, id);
  }

  void note_binds() {
    for (const PodId id : dry_run_->take_bound()) {
      plan_end(id, dry_run_->now());
      idle_timers_ = 0;
      const std::size_t* job = find_or_null(job_of_pod_, id);
      if (job == nullptr || result_.waits[*job]) continue;
      result_.waits[*job] = dry_run_->now() - began_;
      --unstarted_;
    }
    if (dry_run_->has_victims() && !victims_exit_at_) {
      victims_exit_at_ = dry_run_->now() + kGracePeriod;
    }
  }

  std::optional<Millis> next_time() {
    std::optional<Millis> next = victims_exit_at_;
    if (!ends_.empty()) set_if_earlier(next, ends_.top().first);
    if (!new_nodes_.empty()) set_if_earlier(next, new_nodes_.begin()->first);
    // Arrivals make no room, so they matter only while something else may happen.
    if (next) set_if_earlier(next, arrivals_.next_time());
    if (next || ++idle_timers_ <= kMaxIdleTimers) {
      set_if_earlier(next, dry_run_->engine().next_step_at());
    }
    return next;
  }

  void step_to(Millis time) {
    dry_run_->advance_to(time);
    for (; !ends_.empty() && ends_.top().first <= time; ends_.pop()) {
      const PodId id = ends_.top().second;
      if (dry_run_->status_of(id).state != DryRun::State::kGone) dry_run_->remove(id);
    }
    if (victims_exit_at_ && *victims_exit_at_ <= time) {
      victims_exit_at_.reset();
      dry_run_->end_victims();
    }
    for (; !new_nodes_.empty() && new_nodes_.begin()->first <= time;
         new_nodes_.erase(new_nodes_.begin())) {
      for (Event& event : new_nodes_.begin()->second) dry_run_->post_event(std::move(event));
    }
    arrivals_.submit_due(gang_sizes_);
    dry_run_->run_cycles();
  }

  DryRun* dry_run_;
  const ForwardRunOptions* options_;
  Millis began_ = dry_run_->now();
  RunTimeSampler sampler_;
  LaterArrivals arrivals_;
  absl::flat_hash_map<PodId, std::size_t> job_of_pod_;
  std::size_t unstarted_;
  absl::flat_hash_map<std::string, MilliGpu> gang_sizes_;
  absl::flat_hash_map<std::string, Millis> gang_ends_;
  EarliestFirst<PodId> ends_;
  std::map<Millis, std::vector<Event>> new_nodes_;
  std::optional<Millis> victims_exit_at_;
  int idle_timers_ = 0;
  ForwardRunResult result_;
};

}  // namespace

ForwardRunResult run_forward(DryRun& dry_run, const ForecastHistory& history,
                             std::span<const WaitingJob> jobs, const ForwardRunOptions& options) {
  return ForwardRun(dry_run, history, jobs, options).run();
}

}  // namespace kerf
