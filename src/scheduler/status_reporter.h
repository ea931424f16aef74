#pragma once

#include "scheduler/backfill/backfill.h"
#include "scheduler/status_report.h"

namespace kerf {

SharingReport make_report(Books& books, const Backfill& backfill);

}  // namespace kerf
