#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/units.h"
#include "k8s/json/json.h"

namespace kerf {

// A Kubernetes quantity such as "500m", "1.5Gi" or "1e3", times 10^tens and rounded up as
// Kubernetes does. The error is a cause that can follow the value in a sentence.
Result<std::int64_t> parse_quantity(std::string_view text, int tens, std::int64_t most);

// An absent value is zero. A faulty one is rejected, and reads as zero.
MilliCpu read_cpu(const Json& quantity);
Bytes read_memory(const Json& quantity);
std::int64_t read_count(const Json& quantity, std::int64_t most);

// Of storage or a counted resource. Some drivers claim endless room, so past kMaxAmount it is cut
// down, not refused.
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 59;
std::int64_t read_amount(const Json& quantity);
inline Bytes read_storage(const Json& quantity) { return Bytes(read_amount(quantity)); }

}  // namespace kerf
