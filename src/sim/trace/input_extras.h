#pragma once

#include <vector>

#include "model/cluster_object.h"
#include "model/pod.h"
#include "sim/trace/warnings.h"

namespace kerf {

// What input files hold besides the nodes or pods that they were read for.
struct InputExtras {
  Warnings warnings;
  std::vector<ClusterObject> objects;
  std::vector<Pod> reservations;
};

}  // namespace kerf
