#include "controlplane/scheduler/node_problem_log.h"

#include <utility>

#include "base/log.h"

namespace kerf {

void NodeProblemLog::update(std::span<const NodeProblem> problems) {
  std::map<std::string, std::string> current;
  for (const auto& [node, message] : problems) {
    std::string& all = current[node];
    all += (all.empty() ? "" : " ") + message;
  }
  for (const auto& [node, message] : current) {
    const auto before = logged_.extract(node);
    if (!before.empty() && before.mapped() == message) continue;
    log::write(log::Level::kWarning, "a node has a problem", {{"node", node}, {"why", message}});
  }
  for (const auto& [node, message] : logged_) {
    log::write(log::Level::kInfo, "a node's problem has ended", {{"node", node}});
  }
  logged_ = std::move(current);
}

}  // namespace kerf
