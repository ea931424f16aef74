#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "base/units.h"
#include "k8s/json/json.h"

namespace kerf {

// RFC 3339 times, as milliseconds since 1970.
std::optional<Millis> parse_timestamp(const std::string& text);
// Also as people write it, if the year is first: "2017/10/09 07:01". UTC, unless it says otherwise.
std::optional<Millis> parse_date_and_time(std::string_view text);
std::string format_timestamp(Millis time);
// With six decimals, as a Lease wants it.
std::string format_micro_timestamp(Millis time);

// Such as "90s" or "1h30m", up to ten years. The error is a cause that can follow it in a sentence.
Result<Millis> parse_duration(const std::string& text);
// Absent if the value is. A faulty one is rejected.
std::optional<Millis> read_duration(const Json& value);

}  // namespace kerf
