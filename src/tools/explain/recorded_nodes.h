#pragma once

#include "model/node.h"

namespace kerf {

// A node from a snapshot or a journal, as today's engine expects it. The first release kept the
// kubelet's counts of an inventory's GPUs among the resources that limit a plan.
Node upgraded_from_v1(Node node);

// The same, for a run that departs from what was recorded. The kubelet's counts echo decisions that
// such a run does not make, so its kubelets are taken to follow the ledger at once.
Node without_kubelet_lag(Node node);

}  // namespace kerf
