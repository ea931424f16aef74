#pragma once

#include "scheduler/planning_context.h"
#include "scheduler/status_report.h"

namespace kerf {

// Builds the report of Engine::report(). `expected_start` is Backfill::expected_start().
StatusReport make_status_report(const PlanningContext& planning,
                                std::optional<Millis> expected_start);

}  // namespace kerf
