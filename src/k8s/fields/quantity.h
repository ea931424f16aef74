#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/units.h"
#include "k8s/json/json.h"

namespace kerf {

// Parses a Kubernetes quantity such as "500m", "1.5Gi" or "1e3", multiplies it by 10^tens, and
// rounds up as Kubernetes does. The result must be from 0 to `most`. An error's message is worded
// to follow the value, as in `is "-1", but it cannot be negative.`
Result<std::int64_t> parse_quantity(std::string_view text, int tens, std::int64_t most);

// These functions read a quantity from a field. An absent value reads as zero. An invalid value is
// rejected (see Json::reject()) and also reads as zero.
MilliCpu read_cpu(const Json& quantity);
Bytes read_memory(const Json& quantity);
std::int64_t read_count(const Json& quantity, std::int64_t most);

// Amounts of storage and of extended resources are capped at kMaxAmount and not refused above it,
// because some drivers advertise unlimited capacity.
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 59;
std::int64_t read_amount(const Json& quantity);
inline Bytes read_storage(const Json& quantity) { return Bytes(read_amount(quantity)); }

}  // namespace kerf
