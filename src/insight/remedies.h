#pragma once

#include "engine/lineup.h"
#include "insight/answer.h"
#include "insight/trial.h"

namespace kerf {

// Adds the table `remedies`: what would let a job start that lacks room or quota, smallest first.
void add_remedies(Trial& trial, const Lineup& lineup, Answer& answer);

}  // namespace kerf
