#pragma once

#include <array>
#include <cstdint>

#include "model/reason.h"

namespace kerf {

struct QueueCounts {
  std::int64_t attempts = 0;                                    // Given so far.
  std::array<std::int64_t, kReasonKindNames.size()> waiting{};  // By the last turn's ReasonKind.
};

}  // namespace kerf
