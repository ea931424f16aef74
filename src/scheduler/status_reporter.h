#pragma once

#include "scheduler/backfill/backfill.h"
#include "scheduler/status_report.h"

namespace kerf {

StatusReport make_status_report(Books& books, const Backfill& backfill);

}  // namespace kerf
