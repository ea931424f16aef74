#pragma once

#include "model/node.h"

namespace kerf {

// Converts a node from a snapshot or a journal to the form that the engine expects. Files of the
// first release list the kubelet's GPU counts among the resources that limit placement. On a node
// with an inventory, those counts belong in `gpu_resources`, where they only delay a bind.
Node upgraded_from_v1(Node node);

// Calls upgraded_from_v1(), and drops the kubelet's GPU counts, so that no bind waits for the
// kubelet. This is for runs that depart from what was recorded: the counts reflect decisions that
// such a run does not make.
Node without_kubelet_lag(Node node);

}  // namespace kerf
