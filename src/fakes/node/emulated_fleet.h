#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fakes/node/emulated_node.h"

namespace kerf {

// Marks a Node as emulated. With the value "dra" its ResourceSlices are published too.
inline constexpr std::string_view kEmulateAnnotation = "kerf.dev/emulate";

// Takes a cluster's Nodes, Pods and ResourceClaims in any order, and works out what each emulated
// node should report.
//
// The agent's inventory has no `holders` until the agent has read the kubelet's records. An
// emulated node that starts without them gains them with its first GPU pod. A scheduler that starts
// on such nodes while they are empty does not wait for a handover, which saves each test some
// seconds.
class EmulatedFleet {
 public:
  struct Report {
    std::string node;
    std::string patch;  // A merge patch of the Node's status, or empty if that is up to date.
    std::optional<PoolState> pool;
  };

  void node_changed(const Json& object);
  void node_removed(const std::string& name) { nodes_.erase(name); }
  void pod_changed(const Json& object);
  void pod_removed(const std::string& uid);
  void claim_changed(const Json& object);
  void claim_removed(const std::string& name) { claims_.erase(name); }

  // Admits the new pods, and reports on each node that has changed since the last call.
  std::vector<Report> take_reports();

 private:
  struct Member {
    EmulatedNode node;
    // The remaining fields are copied from the Node.
    std::string uid;
    std::string resource_version;
    std::string inventory;
    EmulatedNode::Counts allocatable;
    bool has_dra = false;
  };
  using Pods = std::vector<std::shared_ptr<const LocalPod>>;  // In order of arrival.

  void admit(const Pods& pods, EmulatedNode& node) const;
  static std::string patch_for(const Member& member, bool has_pods);

  std::map<std::string, Member> nodes_;
  std::map<std::string, Pods> pods_by_node_;        // Only pods with GPUs or claims.
  std::map<std::string, std::string> node_of_pod_;  // By UID.
  std::map<std::string, std::string> claims_;       // As JSON, by "namespace/name".
  std::set<std::string> changed_;
};

}  // namespace kerf
