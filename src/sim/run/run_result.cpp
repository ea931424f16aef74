#include "sim/run/run_result.h"

#include <algorithm>
#include <bit>

namespace kerf {

std::size_t size_class_of(GpuDemand demand) {
  if (demand.is_none()) return 0;
  if (demand.is_share()) return 1;
  const auto doublings = std::bit_width(static_cast<std::size_t>(demand.count) - 1);
  return std::min(2 + static_cast<std::size_t>(doublings), kPodSizes - 1);
}

}  // namespace kerf
