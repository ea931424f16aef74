#pragma once

#include <optional>
#include <string>

#include "tools/explain/usage.h"

namespace kerf {

// One moment of a cluster, with all that the dashboard says of it. After it is made, only one
// thread at a time may use it.
class ClusterOverview {
 public:
  explicit ClusterOverview(Snapshot snapshot);

  const GpuUsage& total() const { return total_; }
  MilliGpu waiting() const { return waiting_; }
  Millis taken_at() const { return snapshot_.taken_at; }

  // These are JSON. The last two are absent if there is no such thing.
  const std::string& overview() const { return overview_; }
  std::optional<std::string> node(const std::string& name) const;
  std::optional<std::string> explanation(const std::string& name_space, const std::string& name);

 private:
  Snapshot snapshot_;
  DryRun dry_run_;
  GpuUsage total_;
  MilliGpu waiting_;
  std::string overview_;
};

}  // namespace kerf
