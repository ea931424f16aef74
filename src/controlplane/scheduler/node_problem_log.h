#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "scheduler/status_report.h"

namespace kerf {

// Logs each node's problems, such as being overbooked, when they begin, change and end.
class NodeProblemLog {
 public:
  // `problems` must be all the current problems of all nodes.
  void update(std::span<const NodeProblem> problems);

  // Returns how many nodes had a problem at the last update.
  std::size_t node_count() const { return logged_.size(); }

 private:
  std::map<std::string, std::string> logged_;  // The last message, by node.
};

}  // namespace kerf
