#include "k8s/dialects/dialect_table.h"

#include <algorithm>

#include "base/text.h"
#include "k8s/fields/quantity.h"
#include "model/limits.h"
#include "model/node.h"

namespace kerf {

int read_gpu_count(const Json& count) {
  const auto value = static_cast<int>(read_count(count, kMaxGpusPerNode));
  if (value == 0) count.reject("is 0, but the rest of the request needs at least 1 GPU.");
  return std::max(value, 1);
}

std::string uuid_or_placeholder(const std::string& id) {
  const auto index = parse_unsigned(id);
  return index && *index < 10'000 ? placeholder_uuid(static_cast<int>(*index)) : id;
}

std::size_t gpus_in_all_parts(std::span<const GpuContainer> containers) {
  std::size_t count = 0;
  for (const GpuContainer& container : containers) {
    const auto own = static_cast<std::size_t>(container.request.demand.count);
    if (own > kMaxGpusPerNode) return 0;
    count = std::max(count, container.first + own);
  }
  return count;
}

}  // namespace kerf
