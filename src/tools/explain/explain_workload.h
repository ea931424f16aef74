#pragma once

#include <string>
#include <vector>

#include "tools/explain/command_output.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// The ids that the pods of a workload have in a DryRun of `snapshot`. `kind` is written as for
// kubectl: in any case, singular or plural, and with or without its API group.
std::vector<PodId> find_workload_in(const Snapshot& snapshot, const std::string& name_space,
                                    const std::string& kind, const std::string& name);

// The output of `kerf explain` for a workload: the state of each of its roles, and then the
// explanation of the pod that matters most.
// REQUIRES: dry_run.run_cycles() has been called, and `pods` is a result of find_workload_in() that
// is not empty.
CommandOutput explain_workload(DryRun& dry_run, const std::vector<PodId>& pods);

// The pod that best shows why these wait. One that is at fault itself says more than those that
// wait for it. After that comes the largest.
PodId most_telling_of(const DryRun& dry_run, const std::vector<PodId>& pods);

}  // namespace kerf
