#pragma once

#include "tools/operate/cluster_mirror.h"
#include "tools/operate/migration.h"

namespace kerf {

// Advances a migration by at most one phase, and writes its status. Every step may be repeated, so
// the program may die at any point. An error means that a request failed; a migration that cannot
// succeed ends in the phase Failed.
Result<> advance(Migration& migration, ApiClient& api, ClusterMirror& mirror);

}  // namespace kerf
