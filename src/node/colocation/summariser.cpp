#include "node/colocation/summariser.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

namespace kerf {
namespace {

constexpr std::size_t kLargestPodsListed = 5;
constexpr std::int64_t kLeastGpuUse = 10;  // In thousandths of a GPU. Less counts as idle.

template <typename T>
void push(std::deque<T>& window, T sample) {
  window.push_back(sample);
  if (window.size() > Summariser::kSamplesInWindow) window.pop_front();
}

Load statistic_of(const std::deque<Load>& window, Statistic statistic) {
  constexpr std::array<std::size_t, 5> kPercents = {0, 50, 90, 95, 99};
  const auto of = [&](auto member) -> std::int64_t {
    std::vector<std::int64_t> values;
    values.reserve(window.size());
    for (const Load& load : window) values.push_back((load.*member).count());
    if (values.empty()) return 0;
    if (statistic == Statistic::kMean) {
      return std::reduce(values.begin(), values.end()) / std::ssize(values);
    }
    std::ranges::sort(values);
    return percentile_of(values, kPercents[static_cast<std::size_t>(statistic)]);
  };
  return {MilliCpu(of(&Load::cpu)), Bytes(of(&Load::memory))};
}

// Returns the capacity to advertise, ignoring changes of up to 5% of allocatable other than to or
// from zero. Every change of a node's allocatable is sent to every client that watches nodes.
Load with_hysteresis(Load old, Load now, Load allocatable) {
  const auto pick = [](auto was, auto is, auto step) {
    return is == decltype(is)() || was == decltype(is)() || is > was + step || is + step < was
               ? is
               : was;
  };
  const Load step = allocatable.percent(5, 5);
  return {pick(old.cpu, now.cpu, step.cpu), pick(old.memory, now.memory, step.memory)};
}

}  // namespace

void Summariser::add(const Readings& readings) {
  if (!readings.node) return;
  std::map<std::string, Recent> pods;
  Load non_batch = readings.node->load();
  for (const auto& [pod, sample, containers] : readings.pods) {
    Recent& recent = pods[pod->uid] = std::move(pods_[pod->uid]);
    recent.pod = pod;
    const std::optional<std::int64_t> busy = sample ? (*sample)[Sample::kGpu] : std::nullopt;
    recent.idle_samples = busy && *busy < kLeastGpuUse ? recent.idle_samples + 1 : 0;
    if (busy) {
      push(recent.gpu, *busy);
    } else {
      recent.gpu.clear();
    }
    if (!sample) continue;
    push(recent.loads, sample->load());
    if (pod->tier == Tier::kBatch) non_batch = non_batch.less(sample->load());
  }
  pods_ = std::move(pods);
  push(node_, readings.node->load());
  push(non_batch_, non_batch);
}

// Returns every pod with measured GPU use, then the largest other pods by CPU and by memory.
std::vector<PodLoad> Summariser::listed_pods() const {
  std::vector<PodLoad> all;
  for (const auto& [uid, recent] : pods_) {
    PodLoad& pod = all.emplace_back(PodLoad{uid});
    if (!options_->tiers || recent.pod->tier != Tier::kBatch) {
      pod.load = statistic_of(recent.loads, Statistic::kMean);
    }
    if (const auto past = past_.find(uid); past != past_.end() && past->second.gpu_samples > 0) {
      pod.gpu = past->second.gpu;
      pod.gpu->observed = options_->interval * past->second.gpu_samples;
      pod.gpu->recent = recent.gpu.empty()
                            ? pod.gpu->mean
                            : MilliGpu(std::reduce(recent.gpu.begin(), recent.gpu.end()) /
                                       std::ssize(recent.gpu));
      pod.gpu->idle = options_->interval * recent.idle_samples;
    }
  }
  auto rest = std::ranges::stable_partition(all, [](const PodLoad& pod) {
                return pod.gpu.has_value();
              }).begin();
  for (const bool by_cpu : {true, false}) {
    std::ranges::stable_sort(rest, all.end(), std::greater(), [by_cpu](const PodLoad& pod) {
      return by_cpu ? pod.load.cpu.count() : pod.load.memory.count();
    });
    rest += std::min<std::ptrdiff_t>(all.end() - rest, kLargestPodsListed);
  }
  all.erase(rest, all.end());
  return all;
}

// Returns the capacity of the mid and batch tiers, which is zero until the window is full.
Reclaimed Summariser::reclaimable(Load allocatable) const {
  Reclaimed reclaimed;
  if (!options_->tiers || node_.size() < kSamplesInWindow) return reclaimed;
  Load others = statistic_of(non_batch_, Statistic::kP95);
  for (const auto& [uid, recent] : pods_) {
    if (recent.pod->tier == Tier::kBatch) continue;
    // A pod that has not been measured for a whole window may yet use its full request.
    if (recent.loads.size() < kSamplesInWindow) {
      others += recent.pod->request.at_least(recent.pod->tier_request)
                    .less(statistic_of(recent.loads, Statistic::kP95));
    }
    const auto past = past_.find(uid);
    if (past == past_.end() || past->second.samples < History::kSamplesPerPeriod ||
        recent.pod->tier == Tier::kMid) {
      continue;
    }
    reclaimed.mid +=
        mid_capacity_of(recent.pod->request,
                        past->second.peak.at_least(statistic_of(recent.loads, Statistic::kP99)));
  }
  reclaimed.batch = batch_capacity(allocatable, others, options_->tier_rules);
  return reclaimed;
}

NodeLoad Summariser::summary(Load allocatable) {
  const Reclaimed now = reclaimable(allocatable);
  advertised_ = {with_hysteresis(advertised_.mid, now.mid, allocatable),
                 with_hysteresis(advertised_.batch, now.batch, allocatable)};
  NodeLoad load{.window = options_->interval * std::int64_t{kSamplesInWindow},
                .pods = listed_pods(),
                .reclaimed = advertised_};
  // Batch pods yield to all others, so their load must not keep another pod off the node.
  for (std::size_t i = 0; i < load.statistics.size(); ++i) {
    load.statistics[i] =
        statistic_of(options_->tiers ? non_batch_ : node_, static_cast<Statistic>(i));
  }
  return load;
}

}  // namespace kerf
