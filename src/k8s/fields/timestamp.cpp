#include "k8s/fields/timestamp.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

namespace {

// Rewrites a duration such as "1-02:00:00" or "1 days 02:00:00" as "24h2h0m0s". Any other text
// stays as it is.
std::string with_units(std::string_view text) {
  std::vector<std::string> parts = absl::StrSplit(
      absl::StrReplaceAll(std::string(text), {{" days, ", "-"}, {" day, ", "-"}, {" days ", "-"}}),
      ':');
  if (parts.size() != 3) return std::string(text);
  const std::size_t dash = parts[0].find('-');
  const auto days = dash == std::string::npos ? 0 : parse_unsigned(parts[0].substr(0, dash));
  const auto hours = parse_unsigned(parts[0].substr(dash + 1));
  const auto minutes = parse_unsigned(parts[1]);
  const auto seconds = parse_unsigned(parts[2].substr(0, parts[2].find('.')));
  if (!days || !hours || !minutes || !seconds || *days > 1'000'000 || *minutes > 59 ||
      *seconds > 59) {
    return std::string(text);
  }
  return fmt::format("{}h{}h{}m{}s", *days * 24, *hours, *minutes, parts[2]);
}

}  // namespace

std::optional<Millis> parse_timestamp(const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) return std::nullopt;
  return Millis(absl::ToUnixMillis(time));
}

std::optional<Millis> read_optional_time(const Json& value) {
  const std::optional<Millis> time = parse_timestamp(value.text());
  if (value.exists() && !time) {
    value.reject_value("which is not a time such as 2027-01-05T08:00:00Z.");
  }
  return time;
}

Millis read_timestamp(const Json& value) {
  return parse_timestamp(value.text()).value_or(Millis());
}

std::optional<Millis> parse_date_and_time(std::string_view text) {
  if (text.find_first_not_of("0123456789") != 4) return std::nullopt;
  std::string plain(text);
  std::ranges::replace(plain, '/', '-');
  if (plain.ends_with(" UTC")) plain.resize(plain.size() - 4);
  if (const std::size_t letter = plain.find('T'); letter != std::string::npos) plain[letter] = ' ';
  for (const char* form :
       {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S %Ez", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(form, plain, &time, nullptr)) return Millis(absl::ToUnixMillis(time));
  }
  return std::nullopt;
}

std::string format_timestamp(Millis time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(time.count()),
                          absl::UTCTimeZone());
}

std::string format_micro_timestamp(Millis time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixMillis(time.count()),
                          absl::UTCTimeZone());
}

Result<Millis> parse_duration(const std::string& text) {
  absl::Duration duration;
  if (!absl::ParseDuration(with_units(trimmed(text)), &duration)) {
    return bad_input("not a duration such as 90s, 1h30m or 01:30:00.");
  }
  if (duration < absl::ZeroDuration()) return bad_input("but it cannot be negative.");
  if (duration > absl::Hours(87'600)) return bad_input("but the limit is 87600h.");
  return Millis(absl::ToInt64Milliseconds(duration));
}

std::optional<Millis> read_duration(const Json& value) {
  if (!value.exists()) return std::nullopt;
  const Result<Millis> duration = parse_duration(value.text());
  if (duration) return *duration;
  value.reject_value(duration.error().message);
  return std::nullopt;
}

}  // namespace kerf
