#pragma once

#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {

// Reads an operator's description of a kind, which gives paths to the fields of its objects. The
// caller must check take_problem().
WorkloadKind read_configured_kind(const Json& entry);

}  // namespace kerf
