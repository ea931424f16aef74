#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"
#include "sim/run/replay.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// The flags that name a job history and the cluster to replay it on.
class HistoryFlags {
 public:
  void declare(Flags& flags);

  bool is_given() const {
    return !nodes_.empty() || !jobs_.empty() || !queues_.empty() || !columns_.empty();
  }
  std::vector<std::string> files() const;

  // Reads the files into the replay's nodes, objects, reservations and jobs. Their notes and
  // warnings are left in `extras`.
  Result<> read(Replay& replay, InputExtras& extras) const;

 private:
  std::string nodes_;
  std::string jobs_;
  std::string columns_;
  std::vector<std::string> queues_;
  std::string rate_ = "1";
};

}  // namespace kerf
