#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "base/units.h"
#include "k8s/json/json.h"

namespace kerf {

// Parses an RFC 3339 time into milliseconds since the Unix epoch.
std::optional<Millis> parse_timestamp(const std::string& text);
// Reads such a time from a field. Returns zero if the field is absent or is not a time.
Millis read_timestamp(const Json& value);
// Returns nothing if the field is absent, or is not such a time and so is rejected.
std::optional<Millis> read_optional_time(const Json& value);
// Parses a time as people write it, provided that the year comes first: "2017/10/09 07:01". The
// time is in UTC unless it has an offset.
std::optional<Millis> parse_date_and_time(std::string_view text);
// Formats a time in RFC 3339, in UTC and whole seconds.
std::string format_timestamp(Millis time);
// Formats a time with six decimals, as a Lease requires.
std::string format_micro_timestamp(Millis time);

// Parses a duration such as "90s", "1h30m" or Slurm's "1-02:00:00", of up to ten years. An error's
// message is worded to follow the value in a sentence.
Result<Millis> parse_duration(const std::string& text);
// Reads a duration from a field. Returns nothing if it is absent, or is invalid and so rejected.
std::optional<Millis> read_duration(const Json& value);

}  // namespace kerf
