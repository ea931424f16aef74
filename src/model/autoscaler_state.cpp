#include "model/autoscaler_state.h"

namespace kerf {

std::map<std::string, NodeHold> holds_of(const AutoscalerState& state) {
  std::map<std::string, NodeHold> holds;
  for (const GangScaleUp& gang : state.gangs) {
    for (const std::string& node : gang.kept) holds.try_emplace(node, NodeHold{node, gang.gangs});
  }
  for (const WantedNode& wanted : state.wanted) {
    if (!wanted.node.empty()) holds[wanted.node] = {wanted.node};
  }
  return holds;
}

}  // namespace kerf
