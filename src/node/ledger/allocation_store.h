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

// The agent's own record of the containers that it has served, kept in a file. The ids of a share
// are mere tokens, so the kubelet's books do not say which GPU it is on.
class AllocationStore {
 public:
  struct Entry {
    std::string pod;  // "namespace/name".
    std::set<std::string> served;
    std::set<std::string> init_containers;  // Those of them that end before the rest start.
    std::set<std::string> whole_gpus;       // By the kubelet's books.
    GpuGrants shares;
  };

  // Empty if there is no file. One that cannot be read is logged and renamed, never deleted.
  void open(std::string path);

  void record(const LocalPod& pod, const GpuContainer& container, std::vector<GpuGrant> shares,
              const std::vector<std::string>& whole_gpus = {});
  // Drops the pods that have finished or gone. REQUIRES: news.is_current.
  void keep_only(const NodePods& node_pods);

  bool has_served(const LocalPod& pod, const GpuContainer& container) const;
  bool has_given(const LocalPod& pod, const std::string& whole_gpu) const;

  // What would be in use of the GPU of `share` if the container got that.
  GpuGrant usage_with(const LocalPod& pod, const GpuContainer& container,
                      const GpuGrant& share) const;
  // What shares will use of a GPU once all the node's pods have those chosen for them.
  GpuGrant usage_with_promises(const std::string& uuid, const NodePods& node_pods) const;

  const std::map<std::string, Entry>& by_uid() const { return entries_; }

 private:
  Result<> read();
  void save();

  std::string path_;
  std::map<std::string, Entry> entries_;
  RecurringProblem save_problem_;
};

}  // namespace kerf
