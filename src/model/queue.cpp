#include "model/queue.h"

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

std::string describe(const QuotaKey& key, std::int64_t amount) {
  const double units = static_cast<double>(amount) / 1000;
  const char* plural = amount == 1000 ? "" : "s";
  switch (key.kind) {
    case QuotaKey::Kind::kGpu:
      return fmt::format("{} {}GPU{}", units, key.vendor == GpuVendor::kAmd ? "AMD " : "", plural);
    case QuotaKey::Kind::kModel:
      return fmt::format("{} GPU{} of model {}", units, plural, in_quotes(key.name));
    case QuotaKey::Kind::kCpu:
      return fmt::format("{} core{}", units, plural);
    case QuotaKey::Kind::kMemory:
      return fmt::format("{} MiB of memory", amount / kMebibyte.count());
    case QuotaKey::Kind::kPods:
      return count_of(static_cast<std::size_t>(amount), "pod");
    case QuotaKey::Kind::kCounted:
      break;
  }
  return fmt::format("{} of {}", amount, key.name);
}

}  // namespace kerf
