#include "node/usage/pod_meter.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "node/usage/kernel_files.h"

namespace kerf {

std::vector<std::pair<Subject, Sample>> Readings::by_subject() const {
  std::vector<std::pair<Subject, Sample>> all;
  if (node) all.emplace_back(Subject(), *node);
  for (const auto& [pod, sample, containers] : pods) {
    const std::string name = namespaced_name(pod->name_space, pod->name);
    if (sample) all.emplace_back(Subject{pod->uid, name}, *sample);
    for (const ContainerReading& one : containers) {
      if (one.sample) all.emplace_back(Subject{pod->uid, name, one.container->name}, *one.sample);
    }
  }
  return all;
}

PodMeter::PodMeter(const Cgroups& cgroups, std::string proc)
    : cgroups_(&cgroups),
      proc_(std::move(proc)),
      node_perf_(PerfRatio::open(PerfRatio::kCycles, PerfRatio::kInstructions, "")) {}

const std::string* PodMeter::cgroup_of(const MeteredPod& pod) {
  constexpr Millis kBetweenSearches{900};
  if (!pod_cgroups_.contains(pod.uid) &&
      (!searched_at_ || steady_now() >= *searched_at_ + kBetweenSearches)) {
    searched_at_ = steady_now();
    pod_cgroups_ = cgroups_->find_pods();
  }
  const auto found = pod_cgroups_.find(pod.uid);
  return found != pod_cgroups_.end() ? &found->second : nullptr;
}

std::optional<std::string> PodMeter::cgroup_of(const MeteredPod& pod,
                                               const MeteredContainer& container) {
  if (container.id.empty()) return std::nullopt;
  if (const auto known = container_cgroups_.find(container.id); known != container_cgroups_.end()) {
    return known->second;
  }
  const std::string* parent = cgroup_of(pod);
  auto found = parent != nullptr ? cgroups_->find_container(*parent, container.id) : std::nullopt;
  if (found) container_cgroups_[container.id] = *found;
  return found;
}

std::optional<Sample> PodMeter::sample_of(const std::string& cgroup,
                                          std::map<std::string, Counters>& now) const {
  std::optional<Counters> counters;
  if (!cgroup.empty()) {
    counters = cgroups_->read(cgroup);
  } else if (const auto node = read_node(proc_)) {
    counters = node->counters;
  }
  if (!counters) return std::nullopt;
  now[cgroup] = *counters;
  const auto before = last_.find(cgroup);
  return before != last_.end() ? Sample::between(before->second, *counters) : std::nullopt;
}

Readings PodMeter::read(const MeteredPods& pods,
                        const std::optional<std::vector<GpuProcess>>& gpu_processes) {
  std::map<std::string, Counters> now;
  Readings readings{sample_of("", now)};
  for (const auto& pod : pods) {
    PodReading& reading = readings.pods.emplace_back(PodReading{pod});
    if (const std::string* cgroup = cgroup_of(*pod)) reading.sample = sample_of(*cgroup, now);
    for (const MeteredContainer& container : pod->containers) {
      if (const auto cgroup = cgroup_of(*pod, container)) {
        reading.containers.push_back({&container, *cgroup, sample_of(*cgroup, now)});
      }
    }
  }
  last_ = std::move(now);
  std::erase_if(container_cgroups_,
                [this](const auto& entry) { return !last_.contains(entry.second); });
  if (gpu_processes) add_gpus(*gpu_processes, readings);
  if (node_perf_) add_cycles(readings);
  return readings;
}

void PodMeter::add_gpus(std::span<const GpuProcess> processes, Readings& readings) const {
  std::map<std::string, GpuProcess> by_uid;
  for (const GpuProcess& process : processes) {
    const std::string cgroups = read_kernel_file(fmt::format("{}/{}/cgroup", proc_, process.pid));
    // The process has just exited, or the agent cannot see the host's processes. Report no GPU use
    // at all, so that its pod is not mistaken for idle.
    if (cgroups.empty()) return;
    GpuProcess& sum = by_uid[pod_uid_in(cgroups)];
    sum.busy += process.busy;
    sum.memory += process.memory;
  }
  for (auto& [pod, sample, containers] : readings.pods) {
    if (!sample || !pod->has_gpus) continue;
    (*sample)[Sample::kGpu] = by_uid[pod->uid].busy.count();
    (*sample)[Sample::kGpuMemory] = by_uid[pod->uid].memory.count() / 1024;
  }
}

void PodMeter::add_cycles(Readings& readings) {
  if (readings.node) (*readings.node)[Sample::kCyclesPerInstruction] = node_perf_->take();
  for (auto& [pod, sample, containers] : readings.pods) {
    if (sample && pod_perf_ && pod->uid == perf_uid_) {
      (*sample)[Sample::kCyclesPerInstruction] = pod_perf_->take();
    }
  }
  pod_perf_.reset();
  auto next = pod_cgroups_.upper_bound(perf_uid_);
  if (next == pod_cgroups_.end()) next = pod_cgroups_.begin();
  if (next == pod_cgroups_.end()) return;
  perf_uid_ = next->first;
  pod_perf_ = PerfRatio::open(PerfRatio::kCycles, PerfRatio::kInstructions,
                              cgroups_->perf_folder(next->second));
}

}  // namespace kerf
