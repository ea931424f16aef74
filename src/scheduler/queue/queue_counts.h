#pragma once

#include <array>
#include <cstdint>

#include "model/reason.h"

namespace kerf {

struct WaitingCounts {
  std::int64_t turns = 0;                                       // Given so far.
  std::array<std::int64_t, kReasonKindNames.size()> waiting{};  // By the last turn's ReasonKind.
};

}  // namespace kerf
