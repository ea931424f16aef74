#pragma once

#include "scheduler/limits/budget_meter.h"
#include "scheduler/planning_context.h"
#include "scheduler/status_report.h"

namespace kerf {

// Builds the report of Engine::report().
StatusReport make_status_report(const PlanningContext& planning, const BudgetMeter& budgets);

}  // namespace kerf
