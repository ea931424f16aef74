#pragma once

#include <map>
#include <set>
#include <string>

#include "base/recurring_problem.h"
#include "node/ledger/node_pods.h"

namespace kerf {

inline void add_to(GpuGrant& total, const GpuGrant& more) {
  total.milli += more.milli;
  total.mebibytes += more.mebibytes;
}

// The agent's own record of the containers that the device plugin has served, which is kept in a
// file. The kubelet's records are not enough, because the ids of a share are only tokens and do not
// say which GPU the share is on. Not thread-safe.
class AllocationStore {
 public:
  // What one pod has been given.
  struct Entry {
    std::string pod;  // "namespace/name".
    // The names of the containers that have been given their devices.
    std::set<std::string> served;
    // The served containers that end before the others start.
    std::set<std::string> init_containers;
    std::set<std::string> whole_gpus;  // The device ids that the kubelet assigned.
    GpuGrants shares;
  };

  // Loads the file. The store is empty if the file is missing. A file that cannot be read is logged
  // and renamed, never deleted.
  void open(std::string path);

  // Notes that the container has been served, and saves the file. A failure to save is only logged.
  void record(const LocalPod& pod, const GpuContainer& container, std::vector<GpuGrant> shares,
              const std::vector<std::string>& whole_gpus = {});
  // Drops the pods that have finished or gone.
  // REQUIRES: node_pods.is_current.
  void keep_only(const NodePods& node_pods);

  bool has_served(const LocalPod& pod, const GpuContainer& container) const;
  // Whether any container of the pod has been given this device id.
  bool has_given(const LocalPod& pod, const std::string& whole_gpu) const;

  // How much of the GPU of `share` all shares would use if the container were given `share`.
  GpuGrant usage_with(const LocalPod& pod, const GpuContainer& container,
                      const GpuGrant& share) const;
  // How much of the GPU all shares will use once every pod on the node has those chosen for it.
  GpuGrant usage_with_promises(const std::string& uuid, const NodePods& node_pods) const;

  const std::map<std::string, Entry>& by_uid() const { return entries_; }

 private:
  void decode(const Json& root);
  void save();

  std::string path_;
  std::map<std::string, Entry> entries_;
  RecurringProblem save_problem_;
};

}  // namespace kerf
