#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "scheduler/status_report.h"

namespace kerf {

// Logs what is wrong with each node when it begins or changes, and when it ends.
class NodeProblemLog {
 public:
  // `problems` are all that there are now.
  void update(std::span<const NodeProblem> problems);

  // How many nodes had a problem at the last update.
  std::size_t node_count() const { return logged_.size(); }

 private:
  std::map<std::string, std::string> logged_;  // By node.
};

}  // namespace kerf
