#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/autoscaler_state.h"
#include "model/cluster_object.h"

namespace kerf {

inline constexpr std::string_view kNodePoolLabel = "karpenter.sh/nodepool";

// The taints which say that the cloud is about to take a node away.
inline constexpr std::array<std::string_view, 3> kTerminationTaints = {
    "aws-node-termination-handler/spot-itn", "cloud.google.com/impending-node-termination",
    "kerf.dev/termination-notice"};

// Says which group a node belongs to. If there are NodeGroups, a node is in the first by name whose
// labels it has, or else in none. Without any, groups are inferred from the clouds' labels, and
// failing those from the nodes' sizes.
class NodeGroups {
 public:
  struct Member {
    NodeGroup group;     // Without its template.
    std::string family;  // See NodeShape.
    Labels selector;
  };

  explicit NodeGroups(std::vector<NodeGroup> configured);
  static NodeGroups among(std::span<const ClusterObject> objects);

  const std::vector<NodeGroup>& configured() const { return configured_; }
  std::optional<Member> identify(const Node& node) const;

 private:
  std::vector<NodeGroup> configured_;
};

// Whether the labels leave an autoscaler no choice of instance type.
bool names_an_instance_type(const Labels& selector);
// Whether a node that has just joined is one of this shape.
bool is_of_shape(const Node& node, const NodeShape& shape);

// What the node costs for an hour, in thousandths. Without a price it is estimated from its size.
std::int64_t price_of(const NodeGroup& group, const Node& node);

// Whether the taint says that a node is starting or unwell, and so is not part of its shape.
bool is_transient(const Taint& taint);
bool has_taint(std::span<const Taint> taints, std::string_view key);
bool has_agent(const Node& node);
// Whether the node has an agent, and its kubelet advertises what that offers.
bool is_agent_ready(const Node& node);
// Whether a new node of this shape can run the pods that it was asked for.
bool is_ready(const Node& node, const NodeShape& shape);

}  // namespace kerf
