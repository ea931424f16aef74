#include "sim/run/replay.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "base/text.h"
#include "model/gpu_kind.h"
#include "model/limits.h"
#include "model/workload_mix.h"
#include "scheduler/engine.h"
#include "scheduler/framework/deadline.h"

namespace kerf {
namespace {

constexpr std::size_t kJobsPerReport = 4096;

Shared<PodConstraints> with_scheduling_policy(
    const PodConstraints& original, const std::function<void(SchedulingPolicy&)>& change) {
  PodConstraints constraints = original;
  SchedulingPolicy scheduling = *constraints.scheduling;
  change(scheduling);
  constraints.scheduling = Shared(std::move(scheduling));
  return Shared(std::move(constraints));
}

EngineOptions options_for(const Replay& replay, Replay::Order order) {
  EngineOptions options = replay.engine;
  options.refresh_after.reset();
  if (order == Replay::Order::kFifo) {
    options.preempts = false;
    options.keep_room_after.reset();
  }
  if (!options.mix && is_given_workload_mix(options.policy)) {
    options.mix.emplace();
    for (const TimedJob& job : replay.jobs) {
      for (const Pod& pod : job.pods) ++(*options.mix)[pod.request];
    }
  }
  return options;
}

// Simulates the cluster around the engine: it submits jobs, starts and ends their pods, and
// recreates evicted pods.
class Player {
 public:
  Player(const Replay& replay, Replay::Order order)
      : replay_(&replay),
        engine_(options_for(replay, order)),
        run_{order},
        arrivals_(replay.jobs.size()),
        stalls_(replay.stall_limit) {
    std::iota(arrivals_.begin(), arrivals_.end(), 0);
    std::ranges::stable_sort(arrivals_, {},
                             [&replay](std::uint32_t job) { return replay.jobs[job].submitted; });
    for (const Node& node : replay.nodes) events_.emplace_back(event::NodeChanged{node});
    for (const ClusterObject& object : replay.objects) {
      events_.emplace_back(event::ObjectChanged{object});
    }
    for (std::size_t i = 0; i < replay.reservations.size(); ++i) {
      reservations_.emplace(replay.reservations[i].created, i);
    }
  }

  Result<ReplayRun> play(const std::function<void(double)>& observe) && {
    for (std::size_t reported = 0;;) {
      gather_events();
      for (const Action& action : engine_.step(now_, std::exchange(events_, {}))) {
        std::visit([this](const auto& one) { apply_action(one); }, action);
      }
      if (observe && next_arrival_ >= reported + kJobsPerReport) {
        reported = next_arrival_;
        observe(static_cast<double>(reported) / static_cast<double>(arrivals_.size()));
      }
      if (!advance_clock() && !unblock_fifo()) break;
      KERF_TRY(stalls_.check(now_, live_pods_ + replay_->reservations.size()));
    }
    for (const auto& [id, why] : why_waiting_) {
      run_.why_never.try_emplace(run_.pods[id].job, explain(why, pod_of(id).request));
    }
    return std::move(run_);
  }

 private:
  // A pod's id is its position in ReplayRun::pods. The ids of reservations start here, far above.
  static constexpr std::size_t kFirstReservation = std::size_t{1} << 48;

  using End = std::pair<Millis, std::size_t>;  // A time, and the pod that ends then.

  const Pod& pod_of(std::size_t id) const {
    return replay_->jobs[run_.pods[id].job].pods[run_.pods[id].pod];
  }
  bool is_fifo_blocked() const { return run_.order == Replay::Order::kFifo && !unstarted_.empty(); }

  void gather_events() {
    for (; !reservations_.empty() && reservations_.begin()->first <= now_;
         reservations_.erase(reservations_.begin())) {
      const std::size_t position = reservations_.begin()->second;
      Pod reservation = replay_->reservations[position];
      reservation.created = Millis(std::ssize(run_.pods) - 1);
      events_.emplace_back(
          event::PodPending{PodId(kFirstReservation + position), std::move(reservation)});
      stalls_.note_progress();
    }
    while (!ends_.empty() && ends_.begin()->first <= now_) {
      end(ends_.extract(ends_.begin()).value().second);
    }
    while (next_arrival_ < arrivals_.size() && !is_fifo_blocked()) {
      const std::uint32_t job = arrivals_[next_arrival_];
      const TimedJob& timed = replay_->jobs[job];
      if (timed.submitted > now_) break;
      ++next_arrival_;
      stalls_.note_progress();
      for (std::uint32_t pod = 0; pod < timed.pods.size(); ++pod) {
        submit({job, pod, timed.submitted}, timed.duration);
      }
    }
  }

  void submit(PodRun run, std::optional<Millis> duration) {
    const std::size_t id = run_.pods.size();
    run_.pods.push_back(run);
    ++live_pods_;
    durations_.push_back(duration);
    if (run_.order == Replay::Order::kFifo) unstarted_.insert(id);
    Pod pod = pod_of(id);
    // Jobs that are submitted at the same time are ordered as in the file, and not by name.
    pod.created = Millis(static_cast<std::int64_t>(id));
    const std::optional<Millis> declared = replay_->tells_durations ? duration : std::nullopt;
    if (pod.constraints->scheduling->run_time != declared) {
      pod.constraints = with_scheduling_policy(
          *pod.constraints,
          [declared](SchedulingPolicy& scheduling) { scheduling.run_time = declared; });
    }
    events_.emplace_back(event::PodPending{PodId(id), std::move(pod)});
    run_.end = now_;
  }

  void end(std::size_t id) {
    PodRun& run = run_.pods[id];
    run.ended = run_.end = now_;
    events_.emplace_back(event::PodRemoved{PodId(id)});
    --live_pods_;
    if (!run.was_evicted) {
      stalls_.note_progress();
      return;
    }
    const Millis ran = now_ - *run.started;
    const auto every = replay_->checkpoints;
    run.lost = every ? Millis(ran.count() % every->count()) : ran;
    const std::optional<Millis> duration = durations_[id];
    // A pod without a run time gets no nearer to its end, however much it saves.
    if (duration && run.lost < ran) stalls_.note_progress();
    submit({run.job, run.pod, now_},
           duration ? std::optional(*duration - ran + run.lost) : std::nullopt);
  }

  void apply_action(const action::Bind& bind) {
    events_.emplace_back(event::BindSucceeded{bind.pod});
    const std::size_t id = bind.pod.index();
    if (id >= kFirstReservation) return;
    PodRun& run = run_.pods[id];
    run.started = run_.end = now_;
    // A node's id is its position in the list, because no node is removed.
    run.node = static_cast<std::uint32_t>(bind.node.index());
    run.gpus = gpus_of(bind.gpus);
    if (durations_[id]) ends_.emplace(now_ + *durations_[id], id);
    unstarted_.erase(id);
    why_waiting_.erase(id);
    stalls_.note_start();
  }

  void apply_action(const action::Wait& wait) {
    const std::size_t id = wait.pod.index();
    if (id >= kFirstReservation) return;
    why_waiting_[id] = wait.why;
    if (!waits_for_capacity(wait.why.reason)) unstarted_.erase(id);
  }

  void apply_action(const action::Evict& evict) {
    const std::size_t id = evict.pod.index();
    PodRun& run = run_.pods[id];
    const auto finishes =
        durations_[id] ? std::optional(*run.started + *durations_[id]) : std::nullopt;
    if (finishes && *finishes <= now_ + replay_->grace) return;
    if (finishes) ends_.erase({*finishes, id});
    run.was_evicted = true;
    stalls_.note_eviction(replay_->jobs[run.job].name, evict.for_whom);
    ends_.emplace(now_ + replay_->grace, id);
  }

  void apply_action(const action::Release& release) {
    events_.emplace_back(event::PodRemoved{release.pod});
    stalls_.note_progress();
  }

  // In a replay a claim has devices only while its pods run, so there is nothing to deallocate.
  static void apply_action(const action::Deallocate& /*deallocate*/) {}

  // Moves the clock to the time of the next step. Returns false if nothing more can happen.
  bool advance_clock() {
    if (!events_.empty()) return true;
    const std::optional<Millis> event = next_event_time();
    const std::optional<Millis> timer = engine_.next_step_at();
    if (timer && (!event || *timer < *event)) {
      stalls_.note_timer(now_, *timer, event.has_value());
      now_ = *timer;
      return true;
    }
    now_ = event.value_or(now_);
    return event.has_value();
  }

  // Returns when the next job or reservation arrives, or the next pod ends.
  std::optional<Millis> next_event_time() const {
    std::optional<Millis> next;
    const auto consider = [&](Millis time) { set_if_earlier(next, std::max(time, now_)); };
    if (!ends_.empty()) consider(ends_.begin()->first);
    if (!reservations_.empty()) consider(reservations_.begin()->first);
    if (next_arrival_ < arrivals_.size() && !is_fifo_blocked()) {
      consider(replay_->jobs[arrivals_[next_arrival_]].submitted);
    }
    return next;
  }

  // Called when no event is left. A job that blocks the FIFO order then can never start, so the
  // jobs behind it may go ahead. Returns false if there was no such job.
  bool unblock_fifo() { return !std::exchange(unstarted_, {}).empty(); }

  const Replay* replay_;
  Engine engine_;
  ReplayRun run_;
  Millis now_;
  std::vector<Event> events_;
  std::vector<std::uint32_t> arrivals_;
  std::size_t next_arrival_ = 0;
  std::set<std::pair<Millis, std::size_t>> reservations_;
  std::vector<std::optional<Millis>> durations_;  // By pod: the time left to run.
  std::set<End> ends_;
  std::set<std::size_t> unstarted_;  // Under kFifo, the pods that block later jobs.
  std::map<std::size_t, Refusal> why_waiting_;
  std::size_t live_pods_ = 0;  // The pods that wait or run.
  StallDetector stalls_;
};

// Returns the part of `total` that goes with `gpus` out of `all` GPUs.
template <typename Unit>
Amount<Unit> part_for(Amount<Unit> total, int gpus, int all) {
  return Amount<Unit>(static_cast<std::int64_t>(WideInt{total.count()} * gpus / all));
}

}  // namespace

Result<> split_large_jobs(std::vector<TimedJob>& jobs, std::span<const Node> nodes) {
  std::size_t pods = jobs.size();
  std::map<std::vector<std::string>, int> largest_by_models;
  for (std::size_t position = 0; position < jobs.size(); ++position) {
    TimedJob& job = jobs[position];
    const Request& request = job.pods.front().request;
    if (job.pods.size() > 1 || request.gpu.count < 2 ||
        !job.pods.front().constraints->scheduling.is_default() || request.pool.is_claims()) {
      continue;
    }
    const auto [known, is_new] = largest_by_models.try_emplace(request.models);
    for (const Node& node : is_new ? nodes : std::span<const Node>()) {
      const auto suits = [&](const Gpu& gpu) {
        return gpu.healthy && GpuKind::of(gpu).suits(request);
      };
      known->second =
          std::max(known->second, static_cast<int>(std::ranges::count_if(node.gpus, suits)));
    }
    const int each = known->second;
    const int all = request.gpu.count;
    if (each == 0 || all <= each) continue;
    pods += static_cast<std::size_t>((all - 1) / each);
    if (pods > kMaxPods) {
      return bad_input("with the job {}, the trace has more than the limit of {}.",
                       in_quotes(job.name), count_of(kMaxPods, "pod"));
    }

    Pod whole = std::move(job.pods.front());
    whole.constraints =
        with_scheduling_policy(*whole.constraints, [&](SchedulingPolicy& scheduling) {
          scheduling.gang = fmt::format("{}/{}", position, job.name);
          scheduling.gang_spec = Shared(GangSpec{.minimum = (all + each - 1) / each});
        });
    job.pods.clear();
    for (int left = all; left > 0; left -= each) {
      Request& part = job.pods.emplace_back(whole).request;
      part.gpu.count = std::min(left, each);
      part.cpu = part_for(part.cpu, part.gpu.count, all);
      part.memory = part_for(part.memory, part.gpu.count, all);
    }
  }
  return {};
}

Result<ReplayRun> run_replay(const Replay& replay, Replay::Order order,
                             const std::function<void(double)>& observe) {
  return Player(replay, order).play(observe);
}

}  // namespace kerf
