#include "node/enforcement/watchdog.h"

#include <fmt/format.h>

#include "base/log.h"
#include "node/usage/cgroups.h"
#include "node/usage/kernel_files.h"

namespace kerf {

std::map<std::string, Bytes> Watchdog::memory_by_pod(const std::string& uuid,
                                                     const std::string& proc,
                                                     const GpuBackend& backend) {
  std::map<std::string, Bytes> by_pod;
  const std::map<unsigned, Bytes> processes = backend.memory_by_process(uuid);
  for (const auto& [pid, bytes] : processes) {
    const std::string cgroups = read_kernel_file(fmt::format("{}/{}/cgroup", proc, pid));
    if (!cgroups.empty()) by_pod[pod_uid_in(cgroups)] += bytes;
  }
  if (by_pod.empty() && !processes.empty() && !std::exchange(has_warned_, true)) {
    log::warn("the watchdog finds none of the processes of {} in {}; does the agent have hostPID?",
              uuid, proc);
  }
  return by_pod;
}

std::vector<KubeEvent> Watchdog::check(const NodeInventory& inventory,
                                       const std::vector<HeldShare>& shares,
                                       const NodePods& node_pods, const GpuBackend& backend) {
  const AgentConfig& config = inventory.config;
  std::map<std::string, std::map<std::string, Bytes>> used;  // By GPU, and then by pod UID.
  std::map<std::string, int> before = std::exchange(checks_over_, {});
  std::vector<KubeEvent> events;
  for (const auto& [name, pod] : node_pods.pods) {
    for (const auto& [uuid, allowed] : memory_allowed(shares, inventory, *pod)) {
      if (!used.contains(uuid)) {
        used[uuid] = memory_by_pod(uuid, config.colocation.proc_root, backend);
      }
      const Bytes in_use = used[uuid][pod->uid];
      if (in_use <= allowed + config.watchdog_margin) continue;
      const int checks = checks_over_[pod->uid] = std::min(before[pod->uid], kChecksToConfirm) + 1;
      if (checks != kChecksToConfirm) break;
      const std::size_t slash = name.find('/');
      events.push_back(
          {"Pod", name.substr(0, slash), name.substr(slash + 1), pod->uid, true, "GpuShareExceeded",
           fmt::format("It has {} MiB of {}, but its share is {} MiB.{}", whole_mebibytes(in_use),
                       uuid, whole_mebibytes(allowed),
                       config.watchdog == OnExcess::kEvict ? " It is to be evicted." : "")});
      break;
    }
  }
  return events;
}

std::set<std::string> Watchdog::offenders() const {
  std::set<std::string> uids;
  for (const auto& [uid, checks] : checks_over_) {
    if (checks >= kChecksToConfirm) uids.insert(uid);
  }
  return uids;
}

}  // namespace kerf
