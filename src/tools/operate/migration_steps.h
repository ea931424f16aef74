#pragma once

#include <span>

#include "tools/operate/cluster_mirror.h"
#include "tools/operate/migration.h"

namespace kerf {

// Advances one migration, or each of a batch, by at most one phase, and writes its status. Every
// step may be repeated, so the program may die at any point. An error means that a request failed;
// a migration that cannot succeed ends in the phase Failed.
Result<> advance(std::span<Migration> batch, ApiClient& api, ClusterMirror& mirror);

}  // namespace kerf
