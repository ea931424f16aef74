#pragma once

#include <string>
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
  std::vector<std::string> notes;  // Sentences about how a file was read.
  Millis
      first_submission;  // In the time of the trace, before its jobs were shifted to begin at zero.
};

}  // namespace kerf
