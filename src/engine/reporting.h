#pragma once

#include "engine/backfill.h"
#include "engine/report.h"

namespace kerf {

SharingReport make_report(Books& books, const Backfill& backfill);

}  // namespace kerf
