#include "node/enforcement/watchdog.h"

#include <fmt/format.h>

#include "base/log.h"
#include "node/usage/cgroups.h"
#include "node/usage/kernel_files.h"

namespace kerf {

std::map<std::string, Bytes> Watchdog::memory_by_pod(const std::string& uuid,
                                                     const std::string& proc,
                                                     const GpuBackend& driver) {
  std::map<std::string, Bytes> by_pod;
  const std::map<unsigned, Bytes> processes = driver.memory_by_process(uuid);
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

std::vector<KubeEvent> Watchdog::look(const NodeInventory& inventory,
                                      const std::vector<HeldShare>& shares,
                                      const NodePods& node_pods, const GpuBackend& driver) {
  const AgentConfig& config = inventory.config;
  std::map<std::string, std::map<std::string, Bytes>> used;  // By GPU.
  std::map<std::string, int> before = std::exchange(looks_over_, {});
  std::vector<KubeEvent> notices;
  for (const auto& [name, pod] : node_pods.pods) {
    for (const auto& [uuid, allowed] : memory_allowed(shares, inventory, *pod)) {
      if (!used.contains(uuid)) {
        used[uuid] = memory_by_pod(uuid, config.colocation.proc_root, driver);
      }
      const Bytes has = used[uuid][pod->uid];
      if (has <= allowed + config.watchdog_margin) continue;
      const int looks = looks_over_[pod->uid] = std::min(before[pod->uid], kLooksToBeSure) + 1;
      if (looks != kLooksToBeSure) break;
      const std::size_t slash = name.find('/');
      notices.push_back(
          {"Pod", name.substr(0, slash), name.substr(slash + 1), pod->uid, true, "GpuShareExceeded",
           fmt::format("It has {} MiB of {}, but its share is {} MiB.{}",
                       has.count() / kMebibyte.count(), uuid, allowed.count() / kMebibyte.count(),
                       config.watchdog == OnExcess::kEvict ? " It is to be evicted." : "")});
      break;
    }
  }
  return notices;
}

std::set<std::string> Watchdog::offenders() const {
  std::set<std::string> uids;
  for (const auto& [uid, looks] : looks_over_) {
    if (looks >= kLooksToBeSure) uids.insert(uid);
  }
  return uids;
}

}  // namespace kerf
