#include "sim/run/replay.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>
#include <variant>

#include "base/containers.h"
#include "model/workload_mix.h"
#include "scheduler/framework/deadline.h"
#include "scheduler/planning_context.h"
#include "sim/run/checkpoint_reporter.h"
#include "sim/run/fault_schedule.h"
#include "sim/run/idle_meter.h"

namespace kerf {
namespace {

constexpr std::size_t kJobsPerReport = 4096;

// The node as it is while it is down. It stays in the cluster, so that no node's id changes.
Node out_of_service(Node node) {
  for (Gpu& gpu : node.gpus) gpu.healthy = false;
  node.max_pods = 0;
  return node;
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
//
// When a node fails, its pods die, and their jobs go back to their last checkpoints. Such a job's
// other pods keep their GPUs, and do no work until its gang is complete again.
class Player {
 public:
  Player(const Replay& replay, Replay::Order order, ReplayCloud* cloud)
      : replay_(&replay),
        cloud_(cloud),
        engine_(options_for(replay, order)),
        run_{order},
        arrivals_(replay.jobs.size()),
        checkpoints_(replay.checkpoints.value_or(Millis())),
        faults_(replay.faults, replay.nodes.size()),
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

  Result<ReplayRun> play(const std::function<void(double)>& observe, ReplayObserver* observer) && {
    for (std::size_t reported = 0;;) {
      let_cloud_act();
      gather_events();
      for (const Action& action : step(observer)) {
        std::visit([this](const auto& one) { apply_action(one); }, action);
      }
      resume_whole_jobs();
      if (observe && next_arrival_ >= reported + kJobsPerReport) {
        reported = next_arrival_;
        observe(static_cast<double>(reported) / static_cast<double>(arrivals_.size()));
      }
      if (!advance_clock() && !unblock_fifo()) break;
      KERF_TRY(stalls_.check(now_, live_pods_ + replay_->reservations.size()));
    }
    for (const std::size_t id : bound_) {
      if (interrupted_.contains(run_.pods[id].job)) {
        run_.pods[id].stalled += std::max(run_.end - work_[id].since, Millis());
      }
    }
    for (const auto& [id, why] : why_waiting_) {
      run_.why_never.try_emplace(run_.pods[id].job, explain(why, pod_of(id).request));
    }
    if (cloud_ != nullptr) {
      run_.rentals = cloud_->rentals();
      run_.failed_scale_ups = cloud_->failures();
    }
    return std::move(run_);
  }

 private:
  // A pod's id is its position in ReplayRun::pods. The ids of reservations start here, far above.
  static constexpr std::size_t kFirstReservation = std::size_t{1} << 48;

  using End = std::pair<Millis, std::size_t>;  // A time, and the pod that ends then.

  struct Interruption {
    std::size_t restart = 0;    // A position in ReplayRun::restarts.
    std::size_t first_pod = 0;  // These two describe the pods that the job had before.
    std::size_t pods = 0;
  };

  struct Work {
    std::optional<Millis> left;  // As of `since`. Absent if the pod never finishes.
    Millis since;                // When the pod last began to work, or to wait for its job.
    bool is_under_way = false;
    bool saves_at_eviction = false;

    std::optional<Millis> end() const {
      return is_under_way && left ? std::optional(since + *left) : std::nullopt;
    }
  };

  std::vector<Action> step(ReplayObserver* observer) {
    std::vector<Event> events = std::exchange(events_, {});
    if (observer == nullptr && cloud_ == nullptr) return engine_.step(now_, std::move(events));
    std::vector<Action> actions = engine_.step(now_, events);
    for (ReplayObserver* one : {observer, static_cast<ReplayObserver*>(cloud_)}) {
      if (one != nullptr) one->on_step({now_, events, actions, run_.pods, &engine_});
    }
    return actions;
  }

  const std::string& node_name_of(const PodRun& run) const {
    const std::size_t fixed = replay_->nodes.size();
    return (run.node < fixed ? replay_->nodes[run.node] : cloud_->rentals()[run.node - fixed].node)
        .name;
  }

  // The cloud acts when the engine has seen all that has happened so far.
  void let_cloud_act() {
    if (cloud_ == nullptr || !events_.empty() || !cloud_->next_time() ||
        *cloud_->next_time() > now_) {
      return;
    }
    for (const auto& [pod, node] : cloud_->act(now_, engine_, events_)) {
      if (run_.pods[pod.index()].was_evicted) continue;
      destinations_[pod.index()] = node;
      warned_.insert(pod.index());
      apply_action(action::Evict{.pod = pod, .for_whom = "a smaller cluster"});
      events_.emplace_back(event::PodTerminating{pod});
    }
  }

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
    while (const auto change = faults_.take_due(now_)) play_fault(*change);
    checkpoints_.report(now_, [this](PodId id) { return work_[id.index()].since; }, events_);
    idle_meter_.report(now_, events_);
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

  void submit(PodRun run, std::optional<Millis> duration, std::string nominated_node = {}) {
    const std::size_t id = run_.pods.size();
    run_.pods.push_back(run);
    ++live_pods_;
    work_.push_back({duration});
    if (run_.order == Replay::Order::kFifo) unstarted_.insert(id);
    Pod pod = pod_of(id);
    pod.nominated_node = std::move(nominated_node);
    // Jobs that are submitted at the same time are ordered as in the file, and not by name.
    // A job that a fault has interrupted keeps its place in line.
    const Interruption* interruption = find_or_null(interrupted_, run.job);
    pod.created =
        Millis(static_cast<std::int64_t>(interruption != nullptr ? interruption->first_pod : id));
    const std::optional<Millis> declared = replay_->tells_durations ? duration : std::nullopt;
    edit_scheduling(pod.constraints, [&](SchedulingPolicy& scheduling) {
      scheduling.run_time = declared;
      if (scheduling.notice == Millis()) scheduling.notice = replay_->notice;
      // A time in the trace's manifests says nothing about the replay.
      scheduling.checkpointed_at =
          replay_->tells_checkpoints ? std::optional(Millis()) : std::nullopt;
      scheduling.evict_at.reset();
      // A replay creates every evicted pod again, as a controller would.
      if (cloud_ != nullptr && scheduling.controller.kind.empty()) {
        scheduling.controller.kind = "Job";
      }
    });
    if (replay_->jobs[run.job].idle_after) {
      edit_shared(pod.constraints, [id](PodConstraints& one) { one.uid = std::to_string(id); });
    }
    events_.emplace_back(event::PodPending{PodId(id), std::move(pod)});
    run_.end = now_;
  }

  void remove(std::size_t id) {
    run_.pods[id].ended = run_.end = now_;
    events_.emplace_back(event::PodRemoved{PodId(id)});
    --live_pods_;
    bound_.erase(id);
    checkpoints_.remove(PodId(id));
    if (replay_->jobs[run_.pods[id].job].idle_after) {
      idle_meter_.remove(node_name_of(run_.pods[id]), std::to_string(id));
    }
  }

  void end(std::size_t id) {
    const PodRun& run = run_.pods[id];
    if (run.was_evicted && !run.has_timed_out && !run.was_idle) {
      resubmit(id);
      return;
    }
    remove(id);
    stalls_.note_progress();
  }

  void resubmit(std::size_t id) {
    stop_work(id);
    remove(id);
    const auto destination = destinations_.extract(id);
    submit({run_.pods[id].job, run_.pods[id].pod, now_}, work_[id].left,
           destination ? destination.mapped() : "");
  }

  void start_work(std::size_t id) {
    Work& work = work_[id];
    run_.pods[id].stalled += now_ - work.since;
    work = {work.left, now_, true};
    if (work.left) ends_.emplace(*work.end(), id);
  }

  // The pod keeps the work up to its last checkpoint.
  void stop_work(std::size_t id) {
    Work& work = work_[id];
    if (work.end()) ends_.erase({*work.end(), id});
    const Millis passed = now_ - std::exchange(work.since, now_);
    if (!std::exchange(work.is_under_way, false)) {
      run_.pods[id].stalled += passed;
      return;
    }
    const auto every = replay_->checkpoints;
    Millis lost = every ? Millis(passed.count() % every->count()) : passed;
    // The work that it did after that last checkpoint is lost all the same.
    if (every && work.saves_at_eviction) lost = std::min(lost, replay_->grace);
    run_.pods[id].lost += lost;
    // A pod without a run time gets no nearer to its end, however much it saves.
    if (!work.left || lost == passed) return;
    *work.left -= passed - lost;
    stalls_.note_progress();
  }

  void play_fault(FaultSchedule::Change change) {
    const Node& node = replay_->nodes[change.node];
    events_.emplace_back(event::NodeChanged{change.is_down ? out_of_service(node) : node});
    stalls_.note_progress();
    if (!change.is_down) return;
    ++run_.node_failures;
    std::vector<std::size_t> dead;
    for (const std::size_t id : bound_) {
      if (run_.pods[id].node == change.node && !run_.pods[id].was_evicted) dead.push_back(id);
    }
    for (const std::size_t id : dead) {
      interrupt(run_.pods[id].job);
      events_.emplace_back(event::PodLost{PodId(id)});
      resubmit(id);
    }
  }

  std::vector<std::size_t> bound_pods_of(std::uint32_t job) const {
    std::vector<std::size_t> pods;
    for (const std::size_t id : bound_) {
      if (run_.pods[id].job == job && !run_.pods[id].was_evicted) pods.push_back(id);
    }
    return pods;
  }

  void interrupt(std::uint32_t job) {
    if (interrupted_.contains(job)) return;
    const std::vector<std::size_t> pods = bound_pods_of(job);
    interrupted_[job] = {run_.restarts.size(), pods.front(), pods.size()};
    run_.restarts.push_back({now_});
    for (const std::size_t id : pods) stop_work(id);
  }

  void resume_whole_jobs() {
    for (const std::uint32_t job : std::exchange(rebound_jobs_, {})) {
      const Interruption interruption = interrupted_.at(job);
      const std::vector<std::size_t> pods = bound_pods_of(job);
      const GangTracker::Gang* gang = engine_.planning().gangs().find(
          replay_->jobs[job].pods.front().constraints->scheduling->gang);
      if (pods.size() < interruption.pods &&
          (gang == nullptr || !gang->placed_tree.is_complete())) {
        continue;
      }
      for (const std::size_t id : pods) start_work(id);
      run_.restarts[interruption.restart].resumed = now_;
      interrupted_.erase(job);
    }
  }

  void apply_action(const action::Bind& bind) {
    events_.emplace_back(event::BindSucceeded{bind.pod});
    const std::size_t id = bind.pod.index();
    if (id >= kFirstReservation) return;
    PodRun& run = run_.pods[id];
    run.started = run_.end = now_;
    // The id of one of Replay::nodes is its position there, because those are never removed.
    const auto rental = cloud_ != nullptr
                            ? cloud_->find_rental(engine_.ledger().node(bind.node).name)
                            : std::nullopt;
    run.node =
        static_cast<std::uint32_t>(rental ? replay_->nodes.size() + *rental : bind.node.index());
    run.gpus = gpus_of(bind.gpus);
    work_[id].since = now_;
    if (!replay_->faults.empty()) bound_.insert(id);
    if (const std::optional<Millis> idle_after = replay_->jobs[run.job].idle_after) {
      idle_meter_.add(node_name_of(run), std::to_string(id), now_ + *idle_after);
    }
    if (replay_->tells_checkpoints) checkpoints_.add(bind.pod, as_bound(bind, engine_, now_), now_);
    if (interrupted_.contains(run.job)) {
      rebound_jobs_.insert(run.job);
    } else {
      start_work(id);
    }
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
    const std::optional<Millis> finishes = work_[id].end();
    if (finishes && *finishes <= now_ + replay_->grace) return;
    if (finishes) ends_.erase({*finishes, id});
    run.was_evicted = true;
    run.has_timed_out = evict.cause == EvictionCause::kTimeLimit;
    run.was_idle =
        evict.cause == EvictionCause::kIdle || evict.cause == EvictionCause::kIdlePreempted;
    work_[id].saves_at_eviction =
        warned_.contains(id) &&
        std::max(replay_->notice, pod_of(id).constraints->scheduling->notice) > Millis();
    stalls_.note_eviction(replay_->jobs[run.job].name, evict.for_whom);
    ends_.emplace(now_ + replay_->grace, id);
  }

  void apply_action(const action::Warn& warning) {
    if (warning.at) {
      warned_.insert(warning.eviction.pod.index());
    } else {
      warned_.erase(warning.eviction.pod.index());
    }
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
    std::optional<Millis> timer = engine_.next_step_at();
    if (cloud_ != nullptr && cloud_->next_time() && (event || !why_waiting_.empty())) {
      set_if_earlier(timer, std::max(*cloud_->next_time(), now_));
    }
    if (timer && (!event || *timer < *event)) {
      stalls_.note_timer(now_, *timer,
                         event || (cloud_ != nullptr && cloud_->expects_more_stock()));
      now_ = *timer;
      return true;
    }
    now_ = event.value_or(now_);
    return event.has_value();
  }

  // Returns when the next job or reservation arrives, the next pod ends, or a node fails or
  // returns.
  std::optional<Millis> next_event_time() const {
    std::optional<Millis> next;
    const auto consider = [&](Millis time) { set_if_earlier(next, std::max(time, now_)); };
    if (!ends_.empty()) consider(ends_.begin()->first);
    if (faults_.next_time() && (live_pods_ > 0 || next_arrival_ < arrivals_.size())) {
      consider(*faults_.next_time());
    }
    if (!reservations_.empty()) consider(reservations_.begin()->first);
    // A pod that never ends would be measured for ever.
    if (idle_meter_.next_time() && !ends_.empty()) consider(*idle_meter_.next_time());
    if (next_arrival_ < arrivals_.size() && !is_fifo_blocked()) {
      consider(replay_->jobs[arrivals_[next_arrival_]].submitted);
    }
    return next;
  }

  // Called when no event is left. A job that blocks the FIFO order then can never start, so the
  // jobs behind it may go ahead. Returns false if there was no such job.
  bool unblock_fifo() { return !std::exchange(unstarted_, {}).empty(); }

  const Replay* replay_;
  ReplayCloud* cloud_;  // Null if the nodes are fixed.
  Engine engine_;
  ReplayRun run_;
  Millis now_;
  std::vector<Event> events_;
  std::vector<std::uint32_t> arrivals_;
  std::size_t next_arrival_ = 0;
  std::set<std::pair<Millis, std::size_t>> reservations_;
  std::vector<Work> work_;  // By pod.
  std::set<End> ends_;
  std::set<std::size_t> warned_;
  std::map<std::size_t, std::string> destinations_;  // The nodes to which pods are being moved.
  CheckpointReporter checkpoints_;   // It has pods only with Replay::tells_checkpoints.
  std::set<std::size_t> unstarted_;  // Under kFifo, the pods that block later jobs.
  std::map<std::size_t, Refusal> why_waiting_;
  std::size_t live_pods_ = 0;  // The pods that wait or run.
  IdleMeter idle_meter_;
  FaultSchedule faults_;
  std::set<std::size_t> bound_;  // The pods that have a node. It is kept only if there are faults.
  std::map<std::uint32_t, Interruption> interrupted_;  // By job.
  std::set<std::uint32_t> rebound_jobs_;  // The interrupted jobs that have just got a pod bound.
  StallDetector stalls_;
};

}  // namespace

const Node& node_of(const Replay& replay, const ReplayRun& run, const PodRun& pod) {
  return pod.node < replay.nodes.size() ? replay.nodes[pod.node]
                                        : (*run.rentals)[pod.node - replay.nodes.size()].node;
}

BoundPod as_bound(const action::Bind& bind, const Engine& engine, Millis now) {
  const Pod& pod = *engine.find_waiting(bind.pod);
  const Node& node = engine.ledger().node(bind.node);
  BoundPod bound{.node = node.name,
                 .request = pod.request,
                 .constraints = pod.constraints,
                 .priority = pod.priority,
                 .since = now,
                 .binding_record = bind.binding_record};
  for (const GpuAllocation& allocation : bind.gpus) {
    bound.gpu_uuids.push_back(device_id_of(node, allocation));
  }
  return bound;
}

Result<ReplayRun> run_replay(const Replay& replay, Replay::Order order,
                             const std::function<void(double)>& observe, ReplayObserver* observer,
                             ReplayCloud* cloud) {
  return Player(replay, order, cloud).play(observe, observer);
}

}  // namespace kerf
