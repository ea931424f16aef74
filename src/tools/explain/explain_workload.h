#pragma once

#include <string>
#include <vector>

#include "tools/explain/command_output.h"
#include "tools/explain/dry_run.h"

namespace kerf {

// The ids that the pods of a workload have in a DryRun of `snapshot`. `kind` is written as for
// kubectl: in any case, singular or plural, and with or without its API group.
std::vector<PodId> find_workload_in(const Snapshot& snapshot, const std::string& name_space,
                                    const std::string& kind, const std::string& name);

// The output of `kerf explain` for a workload: the state of each of its roles, and then the
// explanation of the pod that matters most.
// REQUIRES: dry_run.catch_up() has been called, and `pods` is a result of find_workload_in() that
// is not empty.
CommandOutput explain_workload(DryRun& dry_run, const std::vector<PodId>& pods);

}  // namespace kerf
