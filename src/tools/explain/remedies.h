#pragma once

#include "scheduler/gang/gang_admission.h"
#include "tools/explain/command_output.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// Adds the table "remedies" to the output of `kerf explain`. It lists what would let a job start
// that lacks capacity or quota, with the smallest change first: moving other pods, relaxing the
// job, waiting for other pods to finish, or adding a node.
void add_remedies(DryRun& dry_run, const SchedulingUnit& unit, CommandOutput& output);

}  // namespace kerf
