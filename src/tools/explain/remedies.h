#pragma once

#include "scheduler/gang/gang_admission.h"
#include "tools/explain/command_output.h"
#include "tools/explain/dry_run.h"

namespace kerf {

// Adds the table `remedies`: what would let a job start that lacks room or quota, smallest first.
void add_remedies(DryRun& dry_run, const SchedulingUnit& unit, CommandOutput& output);

}  // namespace kerf
