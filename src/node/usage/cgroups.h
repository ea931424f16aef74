#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "node/usage/sample.h"

namespace kerf {

// Reads and limits the node's cgroups. It supports cgroup v1 and v2, and both of the kubelet's
// cgroup drivers (cgroupfs and systemd). A cgroup is named by its path from the root of a
// hierarchy.
class Cgroups {
 public:
  explicit Cgroups(std::string root);

  int version() const { return is_unified_ ? 2 : 1; }

  // Returns the cgroup of each pod, by UID.
  std::map<std::string, std::string> find_pods() const;
  // Returns the cgroup of the container with the runtime's `id`, under the pod's cgroup `pod`.
  std::optional<std::string> find_container(const std::string& pod, const std::string& id) const;

  // read() and read_cpu() return nullopt if the cgroup is gone. read_cpu() fills only the CPU
  // counters, and is much faster.
  std::optional<Counters> read(const std::string& cgroup) const;
  std::optional<Counters> read_cpu(const std::string& cgroup) const;
  // Returns the number of CPUs in the cgroup's cpuset.
  int count_cpus(const std::string& cgroup) const;
  std::string perf_folder(const std::string& cgroup) const { return folder("perf_event", cgroup); }

  // limit_cpu() and limit_memory() write the limit if it differs, and return whether it is in
  // place. A CPU limit of zero means no limit.
  bool limit_cpu(const std::string& cgroup, MilliCpu limit) const;
  bool limit_memory(const std::string& cgroup, Bytes limit) const;

 private:
  std::string folder(std::string_view controller, const std::string& cgroup) const;
  void find_pods_under(const std::string& cgroup, int depth,
                       std::map<std::string, std::string>& pods) const;

  std::string root_;
  bool is_unified_;
};

// Returns the pod UID in a cgroup path or in the text of /proc/PID/cgroup, or "" if there is none.
std::string pod_uid_in(std::string_view path);

struct NodeCounters {
  Counters counters;
  Bytes total_memory;
};

// Reads the counters of the whole node. `proc` is where the host's /proc is mounted.
std::optional<NodeCounters> read_node(const std::string& proc);

}  // namespace kerf
