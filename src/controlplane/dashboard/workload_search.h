#pragma once

#include <string>
#include <vector>

#include "tools/explain/jobs.h"

namespace kerf {

// The rows of `kerf jobs`, searchable by any name that belongs to a workload: its own, and those of
// its namespace, kind, queues, gangs, pods and nodes.
class WorkloadSearch {
 public:
  // REQUIRES: `dry_run` has run its first cycles.
  WorkloadSearch(DryRun& dry_run, const Forecasts& forecasts);

  // The JSON body of /api/jobs. It has the first few workloads of which some name contains `text`,
  // in any case, their number, and all nodes on which they run.
  std::string find(const std::string& text) const;

 private:
  struct Entry {
    std::string names;  // In lower case, each on a line of its own.
    std::vector<std::string> nodes;
  };

  CommandOutput jobs_;
  std::vector<Entry> entries_;  // One for each row.
};

}  // namespace kerf
