#pragma once

#include <vector>

#include "scheduler/ledger/node_index.h"

namespace kerf {

// The nodes that make up the constraint's domains. A node that lacks the topology key of one
// constraint is in no domain of the others either.
inline NodeSet nodes_in_domains(const NodeIndex& index, const SpreadConstraint& rule,
                                const Affinity& affinity,
                                const std::vector<Toleration>* tolerations) {
  NodeSet nodes = rule.only_selected_nodes ? index.selected_by(affinity) : index.all();
  for (const SpreadConstraint& other : affinity.spread) {
    if (other.required == rule.required) nodes &= index.level(other.term.topology_key).labelled();
  }
  if (rule.only_tolerated_nodes && tolerations != nullptr) {
    nodes &= index.tolerance_of(*tolerations)->tolerated;
  }
  return nodes;
}

}  // namespace kerf
