#pragma once

#include "tools/operate/cluster_mirror.h"
#include "tools/operate/migration.h"

namespace kerf {

// Takes a migration on by at most one phase, and stores that. Every step may be repeated, so the
// program may die at any point. It fails only if the API server does.
Result<> advance(Migration& migration, ApiClient& api, ClusterMirror& mirror);

}  // namespace kerf
