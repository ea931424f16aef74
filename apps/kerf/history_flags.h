#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "sim/run/replay.h"
#include "sim/trace/input_extras.h"
#include "tools/autoscale/simulated_cloud.h"

namespace kerf {

// The flags that name a job history and the cluster to replay it on.
class HistoryFlags {
 public:
  void declare(Flags& flags);

  bool is_given() const {
    return !nodes_.empty() || !jobs_.empty() || !queues_.empty() || !columns_.empty() ||
           rents_nodes();
  }
  bool rents_nodes() const { return !node_groups_.empty(); }
  std::vector<std::string> files() const;

  // Reads the files into the replay's nodes, objects, reservations and jobs. Their notes and
  // warnings are left in `extras`.
  Result<> read(Replay& replay, InputExtras& extras) const;

  // REQUIRES: read() has filled `replay`.
  Result<CloudOptions> cloud_options(const Replay& replay) const;

 private:
  Result<std::vector<Node>> read_node_groups(InputExtras& extras) const;

  std::string nodes_;
  std::string jobs_;
  std::string columns_;
  std::vector<std::string> queues_;
  std::string rate_ = "1";
  std::string node_groups_;
  std::vector<std::string> stock_outs_;
  std::string scale_down_after_ = "10m";
  std::string defrag_every_;
};

}  // namespace kerf
