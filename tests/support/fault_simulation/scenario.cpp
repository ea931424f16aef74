#include "support/fault_simulation/scenario.h"

#include <algorithm>
#include <array>
#include <functional>
#include <initializer_list>

#include "base/random.h"

namespace kerf::test {
namespace {

enum Feature : std::uint8_t {
  kShares,
  kModels,
  kClaims,
  kCpu,
  kPorts,
  kTiers,
  kGangs,
  kQueues,
  kPriorities,
  kBudgets,
  kRules,
  kSelectors,
  kRunTimes,
  kReservations,
  kMigrations,
  kForeignPods,
  kGpuFaults,
  kNodeFaults,
  kLeaderChanges,
  kFeatureCount
};

class ScenarioGenerator {
 public:
  explicit ScenarioGenerator(std::uint64_t seed) : random_(seed, Random::Stream::kPodTypes) {
    scenario_.seed = seed;
    const int percent_enabled = one_of({40, 60, 80, 100});
    for (int& percent : percents_) percent = chance(percent_enabled) ? one_of({20, 50, 90}) : 0;
    // A cluster with few jobs has room for gangs and reservations, and one with many preempts.
    most_jobs_ = static_cast<std::size_t>(one_of({3, 4, 6, 20}));
    percent_of_web_ = one_of({65, 100});
  }

  Scenario generate() && {
    scenario_.has_network_faults = chance(30);
    scenario_.has_standby = (scenario_.has_network_faults || has(kLeaderChanges)) && chance(50);
    if (chance(50)) scenario_.options.keep_room_after = Millis(5000);
    if (chance(20)) scenario_.options.min_run_time = Millis(10'000);
    // Some of the scheduler's timers run for two minutes.
    if (chance(10)) scenario_.quiet_time = Millis(130'000);
    build_cluster();
    for (int left = 8 + below(20); left > 0; --left) {
      add(any_delay(), any_change());
      if (jobs_.size() > most_jobs_) add(Millis(), delete_any_job());
    }
    // Evictions can be judged best when nothing but new jobs disturbs the cluster.
    if (chance(50)) {
      add(Millis(), change::Settle{});
      for (int left = 1 + below(4); left > 0; --left) add(any_delay(), any_job());
    }
    if (chance(50)) add_limits_over_time();
    if (chance(20)) add_mig();
    return std::move(scenario_);
  }

 private:
  int below(int limit) { return static_cast<int>(random_.below(static_cast<std::size_t>(limit))); }
  bool chance(int percent) { return below(100) < percent; }
  template <typename T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[random_.below(values.size())];
  }
  bool has(Feature feature) const { return percents_.at(feature) > 0; }
  bool draws(Feature feature) { return chance(percents_.at(feature)); }
  void add(Millis delay, Change change) { scenario_.steps.push_back({delay, std::move(change)}); }

  Millis any_delay() { return Millis(one_of({0, 0, 200, 600, 1000, 2000, 4000, 6000})); }
  std::string any_app() { return chance(percent_of_web_) ? "web" : "db"; }
  const change::AddNode& any_node() { return nodes_.at(random_.below(nodes_.size())); }
  std::string any_known_job() {
    return jobs_.empty() ? "none" : jobs_[random_.below(jobs_.size())];
  }

  change::Delete delete_any_job() {
    const std::string job = any_known_job();
    std::erase(jobs_, job);
    return {job};
  }

  void build_cluster() {
    for (int i = one_of({1, 1, 2, 2, 3}); i > 0; --i) {
      nodes_.push_back(
          {"node" + std::to_string(nodes_.size() + 1), 2 + below(3), one_of({"east", "west"})});
      add(Millis(), nodes_.back());
      if (has(kTiers)) add(Millis(), change::Measure{nodes_.back().node, 500 * (1 + below(4))});
    }
    if (!has(kQueues)) return;
    for (const char* queue : {"a", "b"}) {
      const int guarantee = below(4);
      add(Millis(), change::AddQueue{queue, {guarantee, guarantee + 1 + below(6)}});
    }
  }

  PodSpec any_request() {
    PodSpec spec{.gpus = one_of({0, 1, 1, 1, 1, 1, 2, 2, 3})};
    if (draws(kShares)) {
      spec.gpus = 1;
      spec.milli = 100 * (2 + below(7));
    }
    spec.by_model = spec.milli == 1000 && spec.gpus > 0 && draws(kModels);
    if (draws(kCpu) || spec.gpus == 0) spec.cores = 1 + below(8);
    if (draws(kTiers) && chance(50)) spec.batch_cpu = 200 * (1 + below(5));
    if (has(kQueues)) spec.queue = one_of({"a", "a", "b", "b", ""});
    if (draws(kSelectors) && chance(40)) spec.only_node = any_node().node;
    if (draws(kRunTimes)) spec.run_seconds = one_of({10, 15, 3600});
    if (chance(80)) spec.app = any_app();
    return spec;
  }

  PodRule any_rule() {
    using Kind = PodRule::Kind;
    if (!draws(kRules)) return {};
    return {one_of({Kind::kAffinity, Kind::kAntiAffinity, Kind::kAntiAffinity, Kind::kSpread}),
            any_app(), chance(35), chance(25)};
  }

  change::Submit submit(PodSpec spec, int pods) {
    jobs_.push_back("job" + std::to_string(++submitted_));
    return {jobs_.back(), std::move(spec), pods, one_of({0, 2, 2, 8})};
  }

  change::Submit any_job() {
    PodSpec spec = any_request();
    spec.by_claim = spec.gpus > 0 && draws(kClaims);
    spec.by_model &= !spec.by_claim;
    spec.host_port = draws(kPorts) && chance(40);
    spec.priority = draws(kPriorities) ? 1 + below(3) : 0;
    spec.guarded = draws(kBudgets);
    spec.rule = any_rule();
    spec.is_service = chance(50);
    if (!draws(kGangs)) return submit(spec, one_of({1, 1, 1, 2, 3}));
    spec.gang_size = one_of({2, 2, 3, 4});
    spec.in_one_zone = chance(25);
    spec.in_segments = !spec.in_one_zone && chance(30);
    if (chance(50)) spec.rank = 0;
    change::Submit gang = submit(spec, spec.gang_size + (chance(25) ? 1 : 0));
    gang.spec.gang = gang.job;
    return gang;
  }

  change::Submit any_reservation() {
    PodSpec spec = any_request();
    spec.is_reservation = true;
    spec.owner_app = any_app();
    spec.is_reusable = chance(40);
    if (chance(60)) spec.app.clear();
    return submit(spec, 1);
  }

  change::Submit any_foreign_pod() {
    PodSpec spec{.cores = below(10), .gpus = below(3), .app = any_app(), .rule = any_rule()};
    spec.only_node = any_node().node;
    spec.is_foreign = true;
    return submit(spec, 1);
  }

  Change any_gpu_change() {
    const change::AddNode& node = any_node();
    // The first GPUs are the likeliest to be in use.
    const int gpu = below(1 + below(node.gpus));
    return change::SetGpu{node.node, gpu,
                          one_of({GpuHealth::kVanished, GpuHealth::kVanished, GpuHealth::kUnhealthy,
                                  GpuHealth::kHealthy})};
  }

  Change any_change() {
    const std::string node = any_node().node;
    const std::string job = any_known_job();
    const auto weight = [this](Feature feature, int usual) {
      return percents_.at(feature) * usual;
    };
    const std::vector<std::pair<int, std::function<Change()>>> choices = {
        {800, [&] { return any_job(); }},
        {150, [&] { return delete_any_job(); }},
        {100, [&] { return change::KillPod{job}; }},
        {weight(kReservations, 5), [&] { return any_reservation(); }},
        {weight(kMigrations, 4), [&] { return change::Migrate{job, node}; }},
        {weight(kForeignPods, 3), [&] { return any_foreign_pod(); }},
        {weight(kGpuFaults, 4), [&] { return any_gpu_change(); }},
        {weight(kNodeFaults, 1), [&] { return change::SetCores{node, 4 * (1 + below(4))}; }},
        {weight(kNodeFaults, 2), [&] { return change::SetNodePresent{node, chance(60)}; }},
        {weight(kTiers, 2), [&] { return change::Measure{node, 500 * below(5)}; }},
        {weight(kBudgets, 3), [&] { return change::SetBudget{one_of({0, 1, 1, 2})}; }},
        {weight(kLeaderChanges, 2), [&] { return change::StopLeader{chance(50)}; }},
        {scenario_.has_network_faults ? 50 : 0, [&] { return change::Outage{1 + below(20)}; }}};
    int total = 0;
    for (const auto& choice : choices) total += choice.first;
    auto chosen = choices.begin();
    for (int drawn = below(total); drawn >= chosen->first; ++chosen) drawn -= chosen->first;
    return chosen->second();
  }

  void limit_over_time(StoredQueue& queue) {
    if (chance(25)) queue.max_run_seconds = one_of({12, 40});
    if (chance(25)) queue.budget_gpu_seconds = one_of({8, 30, 90});
    if (chance(30)) queue.idle_action = one_of({"PreemptFirst", "Evict"});
  }

  // Adds fair-share preemption, notices, time limits, budgets, idle pods, maintenance windows and
  // start times to the steps that have been drawn.
  void add_limits_over_time() {
    scenario_.options.preempts_for_fair_share = chance(60);
    const int percent_with_notice = one_of({0, 30, 80});
    const int percent_dated = one_of({0, 50});
    const int percent_in_maintenance = one_of({0, 0, 10});
    std::vector<std::string> jobs;
    for (Scenario::Step& step : std::exchange(scenario_.steps, {})) {
      if (auto* queue = std::get_if<change::AddQueue>(&step.change)) {
        limit_over_time(queue->amounts);
      }
      auto* job = std::get_if<change::Submit>(&step.change);
      if (job != nullptr && job->spec.is_reservation) {
        if (chance(percent_dated)) job->spec.begins_in_seconds = one_of({5, 20});
      } else if (job != nullptr && !job->spec.is_foreign) {
        if (chance(percent_with_notice)) job->spec.notice_seconds = one_of({4, 12});
        jobs.push_back(job->job);
      }
      scenario_.steps.push_back(std::move(step));
      if (jobs.empty()) continue;
      const std::string& other = jobs[random_.below(jobs.size())];
      if (chance(10)) add(Millis(), change::Checkpoint{other});
      if (has(kQueues) && chance(15)) add(Millis(), change::SetIdle{other, chance(80)});
      if (chance(percent_in_maintenance)) {
        add(Millis(),
            change::Maintain{any_node().node, one_of({0, 12, 30}), one_of({15, 60, 86'400})});
      }
    }
  }

  // Gives most nodes MIG on demand, and turns many of the requests for one GPU into instances. The
  // simulated claims know no placements, so there are none beside them.
  void add_mig() {
    const int percent = one_of({40, 70, 100});
    for (Scenario::Step& step : scenario_.steps) {
      if (auto* node = std::get_if<change::AddNode>(&step.change)) node->has_mig = chance(85);
      auto* job = std::get_if<change::Submit>(&step.change);
      if (job == nullptr || job->spec.is_foreign) continue;
      PodSpec& spec = job->spec;
      spec.by_claim = false;
      if (spec.gpus != 1 || !chance(percent)) continue;
      spec.in_instance = true;
      spec.by_model = false;
      spec.milli = one_of({125, 250, 500, 500});
    }
  }

  Random random_;
  Scenario scenario_;
  // How often each feature is drawn. Zero turns it off.
  std::array<int, kFeatureCount> percents_{};
  std::vector<change::AddNode> nodes_;
  std::vector<std::string> jobs_;  // Those that have not been deleted.
  std::size_t most_jobs_ = 0;
  int submitted_ = 0;
  int percent_of_web_ = 0;
};

}  // namespace

Scenario ScenarioOf(std::uint64_t seed) { return ScenarioGenerator(seed).generate(); }

}  // namespace kerf::test
