#pragma once

#include <vector>

#include "model/cluster_object.h"
#include "model/pod.h"
#include "sim/trace/warnings.h"

namespace kerf {

// What input files hold besides the nodes or pods that they were read for.
struct Findings {
  Warnings warnings;
  std::vector<Fact> facts;
  std::vector<Pod> reservations;
};

}  // namespace kerf
