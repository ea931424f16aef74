#include "k8s/objects/load_codec.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

#include "base/json_output.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "model/limits.h"

namespace kerf {
namespace {

// A JSON object whose keys are written in alphabetical order.
using SortedFields = std::map<std::string, JsonValue>;

Load amounts_of(const Json& amounts, const TierResources& names) {
  return {MilliCpu(std::min(read_amount(amounts[names.cpu]), kMaxCpu.count())),
          read_memory(amounts[names.memory])};
}

Load read_load(const Json& json) {
  return {MilliCpu(json["cpuMilli"].integer(0, kMaxCpu.count())),
          Bytes(json["memoryBytes"].integer(0, kMaxMemory.count()))};
}

JsonValue json_of(Load load) {
  return {{"cpuMilli", load.cpu.count()}, {"memoryBytes", load.memory.count()}};
}

GpuUse read_gpu_use(const Json& json) {
  const auto milli = [](const Json& value) { return MilliGpu(value.integer(0, 1'000'000)); };
  GpuUse use{Millis(1000 * json["observedSeconds"].integer(0, 1LL << 31)), milli(json["meanMilli"]),
             milli(json["peakMilli"]), kMebibyte * json["peakMemoryMiB"].integer(0, 1LL << 31)};
  std::ranges::transform(json["history"].items(), std::back_inserter(use.history), milli);
  use.recent = milli(json["recentMilli"]);
  use.idle = Millis(1000 * json["idleSeconds"].integer(0, 1LL << 31));
  return use;
}

JsonValue json_of(const PodLoad& pod) {
  SortedFields fields = {{"cpuMilli", pod.load.cpu.count()},
                         {"memoryBytes", pod.load.memory.count()},
                         {"uid", pod.uid}};
  if (!pod.gpu) return fields;
  std::vector<std::int64_t> history;
  std::ranges::transform(pod.gpu->history, std::back_inserter(history), &MilliGpu::count);
  fields["gpu"] = {{"history", history},
                   {"meanMilli", pod.gpu->mean.count()},
                   {"observedSeconds", pod.gpu->observed.count() / 1000},
                   {"peakMemoryMiB", pod.gpu->peak_memory.count() / kMebibyte.count()},
                   {"peakMilli", pod.gpu->peak.count()}};
  if (pod.gpu->recent > MilliGpu()) fields["gpu"]["recentMilli"] = pod.gpu->recent.count();
  if (pod.gpu->idle > Millis()) fields["gpu"]["idleSeconds"] = pod.gpu->idle.count() / 1000;
  return fields;
}

}  // namespace

std::pair<Tier, Load> read_tier_amounts(const Json& amounts) {
  std::pair<Tier, Load> found;
  for (const TierResources& names : kTierResources) {
    if (const Load load = amounts_of(amounts, names); load != Load()) {
      found = {names.tier, found.second + load};
    }
  }
  return found;
}

Reclaimed read_reclaimed(const Json& amounts) {
  return {amounts_of(amounts, kTierResources[0]), amounts_of(amounts, kTierResources[1])};
}

std::string encode_reclaimed(const Reclaimed& reclaimed) {
  SortedFields amounts;
  for (const TierResources& names : kTierResources) {
    const Load load = names.tier == Tier::kMid ? reclaimed.mid : reclaimed.batch;
    amounts[std::string(names.cpu)] = std::to_string(load.cpu.count());
    amounts[std::string(names.memory)] = std::to_string(load.memory.count());
  }
  return to_json_text(amounts);
}

NodeLoad decode_node_usage(const Json& object) {
  const Json status = object["status"];
  NodeLoad load{.name = name_of(object),
                .measured_at = read_timestamp(status["measuredAt"]),
                .window = Millis(1000 * status["windowSeconds"].integer(0, 1LL << 31)),
                .reclaimed = {read_load(status["mid"]), read_load(status["batch"])},
                .to_evict = status["evict"].texts()};
  for (std::size_t i = 0; i < kStatisticNames.size(); ++i) {
    load.statistics[i] = read_load(status[kStatisticNames[i]]);
  }
  for (const Json& pod : status["pods"].items()) {
    load.pods.push_back({pod["uid"].text(), read_load(pod)});
    if (pod["gpu"].exists()) load.pods.back().gpu = read_gpu_use(pod["gpu"]);
  }
  return load;
}

std::string encode_node_usage(const NodeLoad& load) {
  SortedFields status = {{"measuredAt", format_timestamp(load.measured_at)},
                         {"windowSeconds", load.window.count() / 1000},
                         {"mid", json_of(load.reclaimed.mid)},
                         {"batch", json_of(load.reclaimed.batch)},
                         {"evict", load.to_evict},
                         {"pods", JsonValue::array()}};
  for (std::size_t i = 0; i < kStatisticNames.size(); ++i) {
    status[std::string(kStatisticNames[i])] = json_of(load.statistics[i]);
  }
  for (const PodLoad& pod : load.pods) status["pods"].push_back(json_of(pod));
  return to_json_text(status);
}

}  // namespace kerf
