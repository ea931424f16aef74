#include "sim/run/tier_study.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "base/random.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxSteps = 2000;
constexpr Millis kShortestStep{60'000};
constexpr Millis kDay{86'400'000};
constexpr Millis kLongEnoughForMid{3'600'000};
constexpr Load kBatchPod{MilliCpu(1000), kGibibyte * 2};
constexpr std::size_t kStepsRemembered = 5;
constexpr std::int64_t kSystemPercent = 3;

// Generates a pod's use at one time: a base level for its job, a daily wave, and occasional bursts
// to its whole request.
Load generated_use(std::uint64_t job, Load request, Millis time) {
  Random own(job, Random::Stream::kUsage);
  const auto cpu_level = static_cast<std::int64_t>(15 + own.below(46));
  const auto memory_level = static_cast<std::int64_t>(35 + own.below(46));
  const std::int64_t hour =
      (time.count() + static_cast<std::int64_t>(own.below(6) * 3'600'000)) % kDay.count();
  const std::int64_t wave = (std::abs((2 * hour) - kDay.count()) * 60 / kDay.count()) - 30;
  Random now((job << 32U) ^ static_cast<std::uint64_t>(time.count() / 1000),
             Random::Stream::kUsage);
  const bool cpu_bursts = now.below(50) == 0;
  const bool memory_bursts = now.below(500) == 0;
  return request.percent(cpu_bursts ? 100 : cpu_level * (100 + wave) / 100,
                         memory_bursts ? 100 : memory_level * (100 + (wave / 3)) / 100);
}

Load given_use(const UsageSeries& series, Millis age) {
  const auto next = std::ranges::upper_bound(series, age, {}, &UsageSeries::value_type::first);
  return (next == series.begin() ? next : std::prev(next))->second;
}

// Sums over all nodes and time steps. CPU is in thousandths of a core, and memory in bytes.
struct TierSums {
  double cpu = 0;
  double memory = 0;
  double cpu_requested = 0;
  double cpu_used = 0;
  double memory_used = 0;
  double batch_cpu = 0;
  double batch_memory = 0;
  double mid_cpu = 0;
  double node_steps = 0;
  double colocated_steps = 0;
  double throttled = 0;
  double cpu_overloads = 0;
  double memory_overloads = 0;
  double evictions = 0;
};

template <typename Unit>
double as_double(Amount<Unit> amount) {
  return static_cast<double>(amount.count());
}

// Simulates the colocation decisions of one node's agent, one time step after another.
class NodeStudy {
 public:
  NodeStudy(const Node& node, const TierRules& rules, TierSums& sums)
      : size_{node.cpu, node.memory}, rules_(&rules), sums_(&sums) {}

  // `expected` is `used`, except that pods that have just started count at their full requests.
  void step(Load requested, Load used, Load expected, Load mid) {
    used += size_.percent(kSystemPercent, kSystemPercent);
    expected += size_.percent(kSystemPercent, kSystemPercent);
    evict_batch_pods(used);
    const MilliCpu wanted = kBatchPod.cpu * batch_pods_;
    const MilliCpu budget = batch_cpu_budget(size_, used.cpu, *rules_);
    sums_->throttled += wanted > budget ? 1 : 0;
    sums_->batch_cpu += as_double(std::min(wanted, budget));
    sums_->batch_memory += as_double(kBatchPod.memory * batch_pods_);
    sums_->cpu += as_double(size_.cpu);
    sums_->memory += as_double(size_.memory);
    sums_->cpu_requested += as_double(requested.cpu);
    sums_->cpu_used += as_double(used.cpu);
    sums_->memory_used += as_double(used.memory);
    sums_->mid_cpu += as_double(mid.cpu);
    ++sums_->node_steps;
    last_budget_ = budget;
    admit(expected);
  }

 private:
  void evict_batch_pods(Load used) {
    if (batch_pods_ == 0) return;
    ++sums_->colocated_steps;
    const Bytes memory = used.memory + (kBatchPod.memory * batch_pods_);
    sums_->cpu_overloads +=
        used.cpu + std::min(kBatchPod.cpu * batch_pods_, last_budget_) > size_.cpu ? 1 : 0;
    sums_->memory_overloads += memory > size_.memory ? 1 : 0;
    if (memory <= size_.percent(0, rules_->evict_memory_percent).memory) return;
    const std::vector pods(static_cast<std::size_t>(batch_pods_),
                           Evictable{.memory = kBatchPod.memory});
    const auto evicted = std::ssize(to_evict_for_memory(pods, memory, size_.memory, *rules_));
    batch_pods_ -= evicted;
    sums_->evictions += static_cast<double>(evicted);
  }

  // Fills the batch capacity. If more batch pods run than it allows, a tenth of them end in each
  // step.
  void admit(Load expected) {
    recent_.push_back(expected);
    if (recent_.size() > kStepsRemembered) recent_.pop_front();
    for (const Load& load : recent_) expected = expected.at_least(load);
    const Load room = batch_capacity(size_, expected, *rules_);
    const std::int64_t fit = std::min(room.cpu.count() / kBatchPod.cpu.count(),
                                      room.memory.count() / kBatchPod.memory.count());
    batch_pods_ = std::max(fit, batch_pods_ * 9 / 10);
  }

  Load size_;
  const TierRules* rules_;
  TierSums* sums_;
  std::deque<Load> recent_;
  std::int64_t batch_pods_ = 0;
  MilliCpu last_budget_;
};

void study_node(const Replay& replay, std::vector<const PodRun*> pods,
                std::span<const UsageSeries* const> series, Millis step, Millis end,
                NodeStudy& node) {
  std::ranges::stable_sort(pods, {}, [](const PodRun* pod) { return *pod->started; });
  std::vector<std::pair<const PodRun*, Load>> running;  // Each pod, with its peak use so far.
  auto next = pods.begin();
  for (Millis now; now <= end; now += step) {
    for (; next != pods.end() && *(*next)->started <= now; ++next) {
      running.emplace_back(*next, Load());
    }
    std::erase_if(running,
                  [now](const auto& one) { return one.first->ended && *one.first->ended <= now; });
    Load requested;
    Load used;
    Load expected;
    Load mid;
    for (auto& [pod, peak] : running) {
      const Request& asked = replay.jobs[pod->job].pods[pod->pod].request;
      const Load request{asked.cpu, asked.memory};
      const Millis age = now - *pod->started;
      const Load use = series[pod->job] != nullptr ? given_use(*series[pod->job], age)
                                                   : generated_use(pod->job, request, now);
      peak = peak.at_least(use);
      requested += request;
      used += use;
      expected += age < step ? use.at_least(request) : use;
      if (age >= kLongEnoughForMid) mid += mid_capacity_of(request, peak);
    }
    node.step(requested, used, expected, mid);
  }
}

}  // namespace

TierStudy study_tiers(const Replay& replay, const ReplayRun& run, const UsageByJob& usage,
                      const TierRules& rules) {
  TierStudy study;
  std::vector<const UsageSeries*> series;
  Millis end;
  for (const TimedJob& job : replay.jobs) {
    const auto given = usage.find(job.name);
    series.push_back(given != usage.end() ? &given->second : nullptr);
    ++(given != usage.end() ? study.given_series : study.generated_series);
    end = std::max(end, job.submitted);
  }
  if (end == Millis()) end = run.end;
  const Millis step = std::max(Millis(end.count() / kMaxSteps), kShortestStep);
  std::vector<std::vector<const PodRun*>> by_node(replay.nodes.size());
  for (const PodRun& pod : run.pods) {
    if (pod.started) by_node[pod.node].push_back(&pod);
  }
  TierSums sums;
  for (std::size_t i = 0; i < by_node.size(); ++i) {
    NodeStudy node(replay.nodes[i], rules, sums);
    study_node(replay, std::move(by_node[i]), series, step, end, node);
  }
  const auto percent = [](double part, double whole) { return whole > 0 ? 100 * part / whole : 0; };
  study.step_seconds = as_double(step) / 1000;
  study.cpu_requested_percent = percent(sums.cpu_requested, sums.cpu);
  study.cpu_used_percent = percent(sums.cpu_used, sums.cpu);
  study.cpu_used_with_tiers_percent = percent(sums.cpu_used + sums.batch_cpu, sums.cpu);
  study.memory_used_percent = percent(sums.memory_used, sums.memory);
  study.memory_used_with_tiers_percent = percent(sums.memory_used + sums.batch_memory, sums.memory);
  study.batch_core_hours = sums.batch_cpu / 1000 * study.step_seconds / 3600;
  study.mid_cores =
      sums.mid_cpu / 1000 * static_cast<double>(replay.nodes.size()) / sums.node_steps;
  study.throttled_percent = percent(sums.throttled, sums.colocated_steps);
  study.evictions_per_node_day =
      sums.evictions / (sums.node_steps * as_double(step) / as_double(kDay));
  study.cpu_overload_percent = percent(sums.cpu_overloads, sums.colocated_steps);
  study.memory_overload_percent = percent(sums.memory_overloads, sums.colocated_steps);
  return study;
}

}  // namespace kerf
