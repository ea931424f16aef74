#include "node/colocation/cpu_burst.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/file.h"
#include "base/json_output.h"
#include "base/text.h"
#include "k8s/json/json_text.h"
#include "model/limits.h"

namespace kerf {
namespace {

// A container counts as throttled if it was throttled in at least this many of 1,000 CFS periods.
constexpr std::int64_t kThrottledFrom = 100;
// A raised limit returns to its base after this many consecutive samples of low use.
constexpr int kCalmSamples = 4;
// Limits are raised only while the node's CPU use is below kRaiseBelowPercent, and are all lowered
// once it exceeds kLowerAbovePercent.
constexpr int kRaiseBelowPercent = 80;
constexpr int kLowerAbovePercent = 90;

}  // namespace

CpuBurst::CpuBurst(Api& api, const Cgroups& cgroups, std::string state_path, int max_percent)
    : api_(&api),
      cgroups_(&cgroups),
      state_path_(std::move(state_path)),
      max_percent_(max_percent) {
  if (path_exists(state_path_)) load();
}

void CpuBurst::load() {
  saved_ = read_file(state_path_).value_or("");
  JsonDocument document;
  const auto root = document.parse(saved_);
  if (root && (*root)["version"].text() == "1") {
    for (const auto& [key, burst] : (*root)["containers"].fields()) {
      const auto milli = [](const Json& value) {
        return MilliCpu(value.integer(1, kMaxCpu.count()));
      };
      bursts_[std::string(key)] = {milli(burst["base"]), milli(burst["seen"]),
                                   milli(burst["asked"])};
    }
    if (!root->take_problem()) return;
  }
  is_state_unreadable_ = true;
  log::warn("CPU burst is off: cannot read {}, which holds the original CPU limits", state_path_);
}

bool CpuBurst::save() {
  JsonValue containers = JsonValue::object();
  for (const auto& [key, burst] : bursts_) {
    containers[key] = {
        {"base", burst.base.count()}, {"seen", burst.seen.count()}, {"asked", burst.asked.count()}};
  }
  const OutputFile file{state_path_, to_json_text({{"version", 1}, {"containers", containers}}),
                        true};
  if (file.contents == saved_ || (saved_.empty() && bursts_.empty())) return true;
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(state_path_).parent_path(), ignored);
  if (!saving_.check(write_files({&file, 1}), "no CPU limit can be raised")) return false;
  saved_ = file.contents;
  return true;
}

// Returns the limit that the container should have, and subtracts any raise from `room`.
MilliCpu CpuBurst::limit_for(const MeteredPod& pod, const ContainerReading& reading, Burst& burst,
                             Headroom& room) const {
  const MilliCpu limit = reading.container->cpu_limit;
  const MilliCpu max_limit = Load{burst.base}.percent(std::max(max_percent_, 100), 0).cpu;
  const Sample& sample = *reading.sample;
  burst.calm_samples = sample.load().cpu * 10 < burst.base * 8 ? burst.calm_samples + 1 : 0;
  if (room.is_short || burst.calm_samples >= kCalmSamples || limit > max_limit) return burst.base;
  if (sample[Sample::kThrottled].value_or(0) < kThrottledFrom) return limit;
  // Under the kubelet's static CPU policy, a Guaranteed container with whole cores has exclusive
  // CPUs.
  const auto is_in_whole_cores = [&pod](MilliCpu cpu) {
    return pod.is_guaranteed && cpu.count() % 1000 == 0;
  };
  if (is_in_whole_cores(limit) && cgroups_->count_cpus(reading.cgroup) <= limit.count() / 1000) {
    return limit;
  }
  MilliCpu more = std::min({MilliCpu(limit.count() / 2), max_limit - limit, room.unused,
                            pod.is_guaranteed ? room.unrequested : room.unused});
  if (is_in_whole_cores(limit + more)) more -= MilliCpu(1);
  if (more * 20 < limit) return limit;
  burst.calm_samples = 0;
  room.unused -= more;
  if (pod.is_guaranteed) room.unrequested -= more;
  return limit + more;
}

void CpuBurst::resize(const MeteredPod& pod, const MeteredContainer& container, MilliCpu limit) {
  const std::string cpu = fmt::format("{}m", limit.count());
  JsonValue resized = {{"name", container.name}};
  resized["resources"]["limits"]["cpu"] = cpu;
  // A resize must not change the QoS class, so a Guaranteed pod's request follows its limit.
  if (pod.is_guaranteed) resized["resources"]["requests"]["cpu"] = cpu;
  JsonValue patch;
  patch["metadata"]["uid"] = pod.uid;
  patch["spec"]["containers"].push_back(std::move(resized));
  const std::string name = namespaced_name(pod.name_space, pod.name);
  api_->send(strategic_merge_patch(path_in_namespace(pod.name_space, "pods", pod.name) + "/resize",
                                   to_json_text(patch)),
             [this, name, cpu](const HttpResponse& response) {
               if (!resizing_.check(check_response(response), "cannot resize a pod")) {
                 return;
               }
               log::write(log::Level::kInfo, "resized a pod", {{"pod", name}, {"cpu", cpu}});
             });
}

void CpuBurst::act_on(const Readings& readings, Load allocatable) {
  if (is_state_unreadable_ || !readings.node) return;
  Load used = readings.node->load();
  Load requested;
  for (const auto& [pod, sample, containers] : readings.pods) {
    requested += pod->request;
    if (sample && pod->tier == Tier::kBatch) {
      used = used.less(sample->load());  // Batch pods would be throttled to make way.
    }
  }
  Headroom room{allocatable.percent(kRaiseBelowPercent, 0).cpu - used.cpu,
                allocatable.cpu - requested.cpu,
                used.cpu > allocatable.percent(kLowerAbovePercent, 0).cpu};
  std::map<std::string, Burst> kept;
  std::vector<std::tuple<const MeteredPod*, const MeteredContainer*, MilliCpu>> resizes;
  for (const auto& [pod, sample, containers] : readings.pods) {
    for (const MeteredContainer& container : pod->containers) {
      const MilliCpu limit = container.cpu_limit;
      const std::string key = pod->uid + '/' + container.name;
      const auto known = bursts_.find(key);
      const bool is_ours =
          known != bursts_.end() && (limit == known->second.seen || limit == known->second.asked);
      Burst burst = is_ours ? known->second : Burst{limit, limit, limit};
      const auto reading = std::ranges::find(containers, &container, &ContainerReading::container);
      const bool may_burst =
          container.can_be_resized && pod->tier == Tier::kProduction && !pod->is_terminating;
      if (limit > MilliCpu() && reading != containers.end() && reading->sample) {
        const MilliCpu wanted = may_burst ? limit_for(*pod, *reading, burst, room) : burst.base;
        if (wanted != limit) resizes.emplace_back(pod.get(), &container, wanted);
        burst.seen = limit;
        burst.asked = wanted;
      }
      if (burst.seen != burst.base || burst.asked != burst.base) kept[key] = burst;
    }
  }
  bursts_ = std::move(kept);
  const bool is_saved = save();
  for (const auto& [pod, container, limit] : resizes) {
    if (is_saved || limit < container->cpu_limit) resize(*pod, *container, limit);
  }
}

}  // namespace kerf
