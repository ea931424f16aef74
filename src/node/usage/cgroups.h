#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "node/usage/sample.h"

namespace kerf {

// The node's cgroups, of either version and under either of the kubelet's drivers. A cgroup is
// named by its path from the root of a hierarchy.
class Cgroups {
 public:
  explicit Cgroups(std::string root);

  int version() const { return is_unified_ ? 2 : 1; }

  // By the pods' UIDs.
  std::map<std::string, std::string> find_pods() const;
  std::optional<std::string> find_container(const std::string& pod, const std::string& id) const;

  // Both are absent if it has gone. The second has only the counters of CPU, and is much quicker.
  std::optional<Counters> read(const std::string& cgroup) const;
  std::optional<Counters> read_cpu(const std::string& cgroup) const;
  int count_cpus(const std::string& cgroup) const;
  std::string perf_folder(const std::string& cgroup) const { return folder("perf_event", cgroup); }

  // These write only what differs, and return whether it now holds. Zero is no limit on CPU.
  bool limit_cpu(const std::string& cgroup, MilliCpu limit) const;
  bool limit_memory(const std::string& cgroup, Bytes limit) const;

 private:
  std::string folder(std::string_view controller, const std::string& cgroup) const;
  void find_pods_under(const std::string& cgroup, int depth,
                       std::map<std::string, std::string>& pods) const;

  std::string root_;
  bool is_unified_;
};

// The UID of the pod that a cgroup's path, or a process's list of cgroups, is of. Empty if none.
std::string pod_uid_in(std::string_view path);

struct NodeCounters {
  Counters counters;
  Bytes total_memory;
};

// `proc` is where the host's /proc is.
std::optional<NodeCounters> read_node(const std::string& proc);

}  // namespace kerf
