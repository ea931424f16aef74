#pragma once

#include <cstdint>
#include <vector>

#include "model/reason.h"
#include "scheduler/ledger/ledger.h"

namespace kerf::test {

// A reference model of what is free on a node, computed in the plainest way from names and sums. It
// shares no code with NodeState or Shape, and its amounts go negative where the node is overbooked.
struct ReferenceNode {
  explicit ReferenceNode(const Node& of);
  ReferenceNode(const Ledger& ledger, NodeId id);

  void take(const Request& request, GpuSet gpus);

  std::int64_t mebibytes_for(const Request& request, std::size_t position) const;
  bool is_over_committed() const;
  bool accepts(const Request& request, std::size_t position) const;
  bool can_use(const Request& request, std::size_t position) const;
  bool tolerates(const Request& request) const;
  bool has_gpus_for(const Request& request) const;
  bool has_host_for(const Request& request) const;
  bool fits(const Request& request) const;

  Node node;
  std::int64_t cpu;
  std::int64_t memory;
  std::int64_t slots;
  std::vector<std::int64_t> gpu;
  std::vector<std::int64_t> mebibytes;
};

// The Reason for a refusal, computed straight from each reason's definition.
// REQUIRES: `request` fits no node.
Reason PlainReason(const std::vector<ReferenceNode>& cluster, const Request& request);

}  // namespace kerf::test
