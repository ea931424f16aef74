#pragma once

#include <optional>
#include <string>

#include "controlplane/dashboard/workload_search.h"
#include "tools/explain/usage.h"

namespace kerf {

// Everything that the dashboard shows about one snapshot of a cluster. It may be handed to another
// thread after construction, but only one thread at a time may use it.
class ClusterOverview {
 public:
  explicit ClusterOverview(Snapshot snapshot);

  const GpuUsage& total() const { return total_; }
  MilliGpu waiting() const { return waiting_; }  // The GPU that pending pods request.
  Millis taken_at() const { return snapshot_.taken_at; }

  // The JSON bodies of /api/cluster, /api/jobs, /api/node and /api/explain. A body is absent if the
  // node or pod does not exist.
  const std::string& overview() const { return overview_; }
  std::string workloads(const std::string& filter) const { return workloads_->find(filter); }
  std::optional<std::string> node(const std::string& name) const;
  std::optional<std::string> explanation(const std::string& name_space, const std::string& name);

 private:
  void describe_cluster();

  Snapshot snapshot_;
  std::optional<DryRun> dry_run_;
  std::optional<Forecasts> forecasts_;
  std::optional<WorkloadSearch> workloads_;
  GpuUsage total_;
  MilliGpu waiting_;
  std::string overview_;
};

}  // namespace kerf
