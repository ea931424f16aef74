#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/write_queue.h"
#include "k8s/json/json.h"
#include "model/node.h"

namespace kerf {

// Writes to the Nodes what an autoscaler and other schedulers have to know of them. It also takes
// Kerf's startup taint off a node whose agent is ready.
class NodeMarker {
 public:
  struct Marks {
    bool is_protected = false;  // No autoscaler may remove it.
    bool is_kept = false;       // It is kept for a gang.
    bool is_draining = false;   // New pods should avoid it.

    bool operator==(const Marks&) const = default;
  };

  explicit NodeMarker(Api& api) : api_(&api), queue_(api, kMaxInFlight) {}

  void node_changed(const Node& node, const Json& object);
  void node_removed(const std::string& name) { nodes_.erase(name); }

  // Queues a write for each node that does not have the marks which `wanted` returns for its name.
  void update(const std::function<Marks(const std::string&)>& wanted);
  void pump() { queue_.pump(); }

 private:
  static constexpr std::size_t kMaxInFlight = 8;

  struct KnownNode {
    Marks marks;
    bool has_finished_starting = false;  // It has the startup taint, and its agent is ready.
    std::string resource_version;
    std::string taints;  // As JSON.
    // Names of autoscalers, joined by commas. With `marks.is_protected`, those whose annotation
    // against removal Kerf has set. Otherwise, those whose annotation someone else has set.
    std::string annotated_for;
    std::string written_version;  // The version that the last write was based on.
  };

  static HttpRequest request_for(const std::string& name, const KnownNode& node, Marks wanted);

  const Api* api_;
  std::map<std::string, KnownNode> nodes_;
  Millis not_before_;
  RecurringProblem problem_;
  WriteQueue queue_;
};

}  // namespace kerf
