#pragma once

#include <cstdint>

namespace kerf {

// Which other jobs would fail where one has just failed, provided that they are at least as large.
// It depends on what stood in that job's way. See JobSignature.
enum class FailureScope : std::uint8_t {
  kSameResources,  // Only room, quota, or the labels and taints of the nodes stood in its way.
  kSameAffinity,   // So did its pod affinity, anti-affinity or spread.
  kThisJob,        // So did something that another job may not have, such as a volume or a port.
};

}  // namespace kerf
