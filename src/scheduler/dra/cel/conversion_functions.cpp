#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "base/text.h"
#include "scheduler/dra/cel/functions.h"
#include "scheduler/dra/cel/numbers.h"

namespace kerf::cel {
namespace {

Failure out_of_range() { return bad_input("a number is out of the range of its new type"); }

Failure unreadable_as(Kind kind, std::string_view text) {
  return bad_input("{} cannot be read as {}", in_quotes(text), name_of(kind));
}

Result<Value> unchanged(const Call& call) { return call[0]; }
Result<Value> type_of(const Call& call) { return call[0].kind(); }

template <typename From, typename To>
Result<Value> convert_integer(const Call& call) {
  if (!std::in_range<To>(call[0].as<From>())) return out_of_range();
  return static_cast<To>(call[0].as<From>());
}

template <typename From>
Result<Value> integer_to_double(const Call& call) {
  return static_cast<double>(call[0].as<From>());
}

Result<Value> double_to_int(const Call& call) {
  const double number = call[0].as<double>();
  if (number > -0x1p63 && number < 0x1p63) return static_cast<std::int64_t>(number);
  return out_of_range();
}

Result<Value> double_to_uint(const Call& call) {
  const double number = call[0].as<double>();
  if (number >= 0 && number < 0x1p64) return static_cast<std::uint64_t>(number);
  return out_of_range();
}

Result<Value> string_to_int(const Call& call) {
  if (const auto number = parse_number<std::int64_t>(without_plus(call[0].text()))) return *number;
  return unreadable_as(Kind::kInt, call[0].text());
}

Result<Value> string_to_uint(const Call& call) {
  if (const auto number = parse_number<std::uint64_t>(call[0].text())) return *number;
  return unreadable_as(Kind::kUint, call[0].text());
}

Result<Value> string_to_double(const Call& call) {
  const std::string_view text = without_plus(call[0].text());
  double number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::invalid_argument) return unreadable_as(Kind::kDouble, call[0].text());
  // Go has its own rules for hexadecimal, underscores, underflow, and the names of NaN and
  // infinity.
  if (error != std::errc() || !std::isfinite(number) ||
      text.find_first_of("xX_") != std::string_view::npos) {
    return unsupported("reading {} as double", in_quotes(call[0].text()));
  }
  if (stop != text.end()) return unreadable_as(Kind::kDouble, call[0].text());
  return number;
}

Result<Value> string_to_bool(const Call& call) {
  for (const std::string_view word : {"true", "True", "TRUE", "t", "T", "1"}) {
    if (call[0].text() == word) return true;
  }
  for (const std::string_view word : {"false", "False", "FALSE", "f", "F", "0"}) {
    if (call[0].text() == word) return false;
  }
  return unreadable_as(Kind::kBool, call[0].text());
}

template <typename From>
Result<Value> scalar_to_string(const Call& call) {
  return fmt::format("{}", call[0].as<From>());
}

// Formats like Go's %g, with the fewest digits that read back as the same number.
Result<Value> double_to_string(const Call& call) {
  const double number = call[0].as<double>();
  if (std::isnan(number)) return borrowed("NaN");
  if (std::isinf(number)) return borrowed(number > 0 ? "+Inf" : "-Inf");
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e6);
  std::array<char, 32> digits{};
  const auto written =
      std::to_chars(digits.data(), digits.data() + digits.size(), number,
                    is_plain ? std::chars_format::fixed : std::chars_format::scientific);
  return std::string(digits.data(), written.ptr);
}

}  // namespace

Overloads conversion_functions() {
  using enum Kind;
  using enum Style;
  return {
      {"dyn", kFunction, {kAny}, unchanged},
      {"type", kFunction, {kAny}, type_of},
      {"bool", kFunction, {kBool}, unchanged},
      {"bool", kFunction, {kString}, string_to_bool},
      {"int", kFunction, {kInt}, unchanged},
      {"int", kFunction, {kUint}, convert_integer<std::uint64_t, std::int64_t>},
      {"int", kFunction, {kDouble}, double_to_int},
      {"int", kFunction, {kString}, string_to_int},
      {"uint", kFunction, {kUint}, unchanged},
      {"uint", kFunction, {kInt}, convert_integer<std::int64_t, std::uint64_t>},
      {"uint", kFunction, {kDouble}, double_to_uint},
      {"uint", kFunction, {kString}, string_to_uint},
      {"double", kFunction, {kDouble}, unchanged},
      {"double", kFunction, {kInt}, integer_to_double<std::int64_t>},
      {"double", kFunction, {kUint}, integer_to_double<std::uint64_t>},
      {"double", kFunction, {kString}, string_to_double},
      {"string", kFunction, {kString}, unchanged},
      {"string", kFunction, {kBool}, scalar_to_string<bool>},
      {"string", kFunction, {kInt}, scalar_to_string<std::int64_t>},
      {"string", kFunction, {kUint}, scalar_to_string<std::uint64_t>},
      {"string", kFunction, {kDouble}, double_to_string},
  };
}

}  // namespace kerf::cel
