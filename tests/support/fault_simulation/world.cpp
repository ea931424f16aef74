#include "support/fault_simulation/world.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "support/fault_simulation/faulty_replicas.h"
#include "support/fault_simulation/narration.h"
#include "support/fault_simulation/plain_scan.h"
#include "support/fault_simulation/workloads.h"

namespace kerf::test {
namespace {

using Record = SimulatedStore::Record;

constexpr Millis kShortTick{200};
constexpr Millis kLongTick{1000};  // While no object changes. It makes idle time cheap.
constexpr Millis kTimeToSettle{400'000};
constexpr Millis kBetweenMeasurements{60'000};

// Whether priority or reclaim could let `pod` evict `victim`.
bool MayEvict(const ClusterState& cluster, const PodSpec& pod, const PodSpec& victim) {
  const auto queue = cluster.queues.find(victim.queue);
  if (pod.queue != victim.queue && queue != cluster.queues.end() &&
      queue->second.budget_gpu_seconds > 0) {
    return true;
  }
  return pod.queue == victim.queue ? pod.priority > victim.priority : !pod.queue.empty();
}

class World {
 public:
  World(const Scenario& scenario, Tally& tally, const Narrator& narrate)
      : scenario_(&scenario),
        tally_(&tally),
        narrate_(&narrate),
        network_(scenario.seed),
        replicas_(network_, scenario.options, scenario.has_standby ? 2 : 1) {
    replicas_.manage_tiers();
    store_->set_fair_share(scenario.options.preempts_for_fair_share);
    if (!scenario.has_network_faults) network_.heal();
  }

  std::optional<Failure> run() && {
    for (const Scenario::Step& step : scenario_->steps) {
      const Millis due = now() + step.delay;
      while (!failure_ && now() < due) tick(due - now());
      if (!failure_) take(step.change);
    }
    if (!failure_) take(change::Settle{});
    // The first leader counts as a transition too.
    tally_->leader_changes +=
        static_cast<std::uint64_t>(std::max(store_->lease_transitions(), 1) - 1);
    if (failure_ && *narrate_) narrate_waiting_pods();
    return std::move(failure_);
  }

 private:
  Millis now() const { return network_.now(); }
  const ClusterState& cluster() const { return store_->cluster(); }

  void tell(const std::string& text) const {
    const std::int64_t tenths = (now() - began_).count() / 100;
    (*narrate_)(fmt::format("{:4}.{} s  {}", tenths / 10, tenths % 10, text));
  }

  void narrate_waiting_pods() const {
    for (const auto& [name, pod] : cluster().pods) {
      if (pod.waits()) tell(fmt::format("    {} waits: {}", name, pod.why_waiting));
    }
  }

  void take(const Change& change) {
    if (*narrate_) tell(Describe(change));
    active_at_ = now();
    std::visit([this](const auto& one) { apply(one); }, change);
  }

  // The evictions up to now, and those decided on stale news, may have lost their purpose.
  void excuse_evictions(Millis longer = {}) {
    excused_until_ = std::max(excused_until_, now() + longer + SimulatedStore::kNewsDelay);
  }

  // Returns whether the node exists, and if so notes that it is about to change.
  bool changes_node(const std::string& node) {
    if (cluster().nodes.contains(node)) excuse_evictions();
    return cluster().nodes.contains(node);
  }

  void apply(const change::AddNode& one) {
    excuse_evictions();
    store_->put_node(one.node, one.gpus, one.zone, one.has_mig);
  }
  void apply(const change::SetNodePresent& one) {
    if (!changes_node(one.node)) return;
    if (one.is_there) {
      store_->put_node(one.node);
    } else {
      store_->remove_node(one.node);
    }
  }
  void apply(const change::SetGpu& one) {
    if (changes_node(one.node) && one.gpu < std::ssize(cluster().nodes.at(one.node).gpus)) {
      store_->set_gpu(one.node, one.gpu, one.health);
    }
  }
  void apply(const change::SetCores& one) {
    if (changes_node(one.node)) store_->set_cores(one.node, one.cores);
  }
  void apply(const change::Measure& one) {
    if (changes_node(one.node)) store_->put_usage(one.node, one.batch_cpu);
  }
  void apply(const change::AddQueue& one) { store_->put_queue(one.queue, one.amounts); }
  void apply(const change::Checkpoint& one) {
    for (const std::string& pod : workloads_.running_pods_of(one.job)) store_->save_checkpoint(pod);
  }
  void apply(const change::SetIdle& one) {
    for (const std::string& pod : workloads_.running_pods_of(one.job)) {
      store_->set_idle(pod, one.is_idle);
      has_had_idle_pods_ = true;
    }
  }
  void apply(const change::Maintain& one) {
    if (!changes_node(one.node)) return;
    const Millis start = Millis(1000) * one.in_seconds;
    const Millis length = Millis(1000) * one.for_seconds;
    store_->put_window(one.node, now() + start, length);
    expect_change_after(start + (length < kTimeToSettle ? length : Millis()));
  }
  // The cluster is not at rest before a change that is due at a set time.
  void expect_change_after(Millis time) {
    excuse_evictions(time);
    due_until_ = std::max(due_until_, now() + time);
  }
  void apply(const change::SetBudget& one) {
    excuse_evictions();
    store_->set_budget(one.at_a_time);
  }
  void apply(const change::Submit& one) {
    if (one.spec.is_foreign) excuse_evictions();
    if (one.spec.begins_in_seconds > 0) {
      expect_change_after(Millis(1000) * one.spec.begins_in_seconds);
    }
    workloads_.submit(one);
  }
  void apply(const change::Delete& one) {
    excuse_evictions();
    workloads_.remove(one.job);
  }
  void apply(const change::KillPod& one) {
    excuse_evictions();
    bereaved_gangs_.insert(one.job);
    workloads_.kill_pod(one.job);
  }
  void apply(const change::Migrate& one) { workloads_.migrate(one, now()); }
  void apply(const change::StopLeader& one) { replicas_.stop_leader(one.kill); }
  void apply(const change::Outage& one) {
    if (network_.fault(1000)) network_.cut_off_for(Millis(1000) * one.seconds);
  }

  void apply(const change::Settle& /*settle*/) {
    network_.heal();
    Millis deadline = now() + kTimeToSettle;
    Millis next_check = store_->reliable_from();
    while (!failure_) {
      tick(kLongTick);
      const bool is_quiet = now() >= std::max(active_at_, due_until_) + scenario_->quiet_time;
      if (!is_quiet && now() >= deadline + scenario_->quiet_time) {
        failure_ = {Failure::Kind::kRestless, "evictions or binds never stop"};
      }
      if (failure_ || !is_quiet || now() < next_check) continue;
      // What is missing may still come, for example after a timeout, so it fails only at the end.
      std::optional<Failure> missing = check_progress();
      if (!missing) break;
      if (missing->kind == Failure::Kind::kStarved && withdraw_blocked_jobs()) {
        deadline = now() + kTimeToSettle;
      } else if (now() >= deadline) {
        failure_ = std::move(missing);
      }
      next_check = now() + Millis(5000);
    }
  }

  void tick(Millis at_most) {
    if (std::exchange(changes_seen_, store_->history().size()) != changes_seen_) {
      changed_at_ = now();
    }
    const bool is_idle = now() >= changed_at_ + (kShortTick * 2);
    replicas_.step(std::min(is_idle ? kLongTick : kShortTick, at_most));
    if (workloads_.is_migrating()) {
      excuse_evictions();
      active_at_ = now();
    }
    workloads_.run(now());
    repeat_measurements();
    for (; records_seen_ < store_->records().size(); ++records_seen_) {
      note(store_->records()[records_seen_]);
    }
    if (store_->violation()) failure_ = {Failure::Kind::kUnsafe, *store_->violation()};
    if (replicas_.has_spun()) failure_ = {Failure::Kind::kRestless, "the scheduler never idles"};
  }

  void repeat_measurements() {
    if (now() < measured_at_ + (has_had_idle_pods_ ? Millis(5000) : kBetweenMeasurements)) return;
    measured_at_ = now();
    for (const auto& [name, node] : cluster().nodes) {
      if (node.measured_batch_cpu > 0 || has_had_idle_pods_) {
        store_->put_usage(name, static_cast<int>(node.measured_batch_cpu));
      }
    }
  }

  void note(const Record& record) {
    if (*narrate_) tell("    " + Describe(record));
    active_at_ = now();
    const PodSpec& spec = record.pod.spec;
    switch (record.kind) {
      case Record::Kind::kBound:
        note_start(record.pod);
        break;
      case Record::Kind::kEvicted:
        ++tally_->evictions;
        if (record.pod.is_due(record.at) || is_in_maintenance(record)) {
          note_end_by_a_limit(record);
        } else if (!record.is_of_incomplete_gang) {
          unpaid_evictions_.push_back(record);
        }
        tally_->evictions_after_notice += record.pod.evict_at ? 1U : 0U;
        break;
      case Record::Kind::kMigrated:
        ++tally_->migrations;
        break;
      case Record::Kind::kRefused:
        ++tally_->kubelet_refusals;
        bereaved_gangs_.insert(spec.gang);
        excuse_evictions();
        break;
      case Record::Kind::kEnded:
        if (record.pod.phase == "Expired") excuse_evictions();
        break;
    }
  }

  // A job that has met its time limit or was idle is not started again, or it would never rest.
  // The warning may name another cause, whose notice would have ended at the same time.
  bool is_in_maintenance(const Record& eviction) const {
    const auto& window = cluster().nodes.at(eviction.pod.node).window;
    return window && window->first <= eviction.at && eviction.at < window->second &&
           eviction.pod.evict_at && *eviction.pod.evict_at <= eviction.at;
  }

  void note_end_by_a_limit(const Record& eviction) {
    ++tally_->ends_by_limits;
    excuse_evictions(Millis(10'000));
    bereaved_gangs_.insert(eviction.pod.spec.gang);
    if (eviction.pod.evict_cause == "time_limit" || eviction.pod.evict_cause == "idle") {
      workloads_.withdraw(JobOf(eviction.name));
    }
  }

  bool is_judged(const Record& eviction) const {
    return eviction.at > std::max(excused_until_, store_->reliable_from());
  }

  void note_start(const StoredPod& pod) {
    ++tally_->binds;
    tally_->gang_binds += pod.spec.gang.empty() ? 0U : 1U;
    tally_->claim_binds += pod.spec.by_claim ? 1U : 0U;
    tally_->instance_binds += pod.spec.in_instance ? 1U : 0U;
    tally_->tier_binds += pod.spec.batch_cpu > 0 ? 1U : 0U;
    tally_->reservations_taken += pod.has_a_reservation() ? 1U : 0U;
    std::erase_if(unpaid_evictions_, [&](const Record& eviction) {
      if (!MayEvict(cluster(), pod.spec, eviction.pod.spec)) return false;
      tally_->judged_evictions += is_judged(eviction) ? 1U : 0U;
      return true;
    });
  }

  std::optional<Failure> check_progress() const {
    for (const auto& [name, node] : cluster().nodes) {
      if (store_->is_over_committed(name, true)) {
        return Failure{Failure::Kind::kUnsafe, name + " is over-committed by its reservations"};
      }
    }
    for (const auto& [name, pod] : cluster().pods) {
      const std::string& gang = pod.spec.gang;
      if (!gang.empty() && pod.runs() && !store_->started_gangs().contains(gang) &&
          !bereaved_gangs_.contains(gang) && (!pod.spec.guarded || store_->budget() > 0)) {
        return Failure{Failure::Kind::kHalfStarted, gang + " is left half started"};
      }
    }
    for (const Record& eviction : unpaid_evictions_) {
      if (!is_judged(eviction)) continue;
      return Failure{Failure::Kind::kWastedEviction,
                     fmt::format("the eviction of {} has let no pod start", eviction.name)};
    }
    for (const auto& [name, pod] : cluster().pods) {
      if (pod.runs() && (!pod.spec.guarded || store_->budget() > 0) &&
          MustBeEvicted(cluster(), pod)) {
        return Failure{Failure::Kind::kOverdue, name + " runs on past a limit"};
      }
    }
    if (const std::optional<std::string> pod = PodThatMustStart(cluster())) {
      return Failure{Failure::Kind::kStarved, *pod + " could start, but waits"};
    }
    return std::nullopt;
  }

  // Withdraws the jobs for which backfill may be keeping room. Returns whether there were any.
  bool withdraw_blocked_jobs() {
    std::set<std::string> blocked;
    for (const auto& [name, pod] : cluster().pods) {
      const bool may_hold_room =
          scenario_->options.keep_room_after || pod.spec.begins_in_seconds > 0;
      if (may_hold_room && pod.waits() && !MustStart(cluster(), pod)) blocked.insert(JobOf(name));
    }
    for (const std::string& job : blocked) {
      if (*narrate_) tell(fmt::format("withdraw {}, for which room may be kept", job));
      workloads_.withdraw(job);
      bereaved_gangs_.insert(job);
      excuse_evictions();
      active_at_ = now();
    }
    return !blocked.empty();
  }

  const Scenario* scenario_;
  Tally* tally_;
  const Narrator* narrate_;
  FaultyNetwork network_;
  SimulatedStore* store_ = &network_.store();
  FaultyReplicas replicas_;
  Workloads workloads_{*store_};
  std::optional<Failure> failure_;

  Millis began_ = now();
  Millis measured_at_ = now();
  Millis changed_at_ = now();  // When any object last changed.
  Millis active_at_ = now();   // When the last step, bind or eviction was.
  Millis excused_until_;
  Millis due_until_;  // When the last change that has a set time is due.
  bool has_had_idle_pods_ = false;
  std::size_t changes_seen_ = 0;
  std::size_t records_seen_ = 0;
  std::vector<Record> unpaid_evictions_;  // Those after which no pod has started yet.
  // The gangs that have lost a member, and so may never have had all their members bound at once.
  std::set<std::string> bereaved_gangs_;
};

}  // namespace

std::optional<Failure> RunWorld(const Scenario& scenario, Tally& tally, const Narrator& narrate) {
  return World(scenario, tally, narrate).run();
}

}  // namespace kerf::test
