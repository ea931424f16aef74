#pragma once

#include "base/error.h"
#include "sim/run/replay.h"
#include "tools/evaluate/evaluation.h"

namespace kerf {

// Compares the waits that a history recorded with those of its replay under Kerf. If it recorded
// none, the baseline is a replay under kube-scheduler's policy. The GPUs won are those that could
// be taken away while the mean wait stays no longer than the baseline's.
Result<CommandOutput> evaluate_history(const Replay& history, const Assumptions& assumptions);

}  // namespace kerf
