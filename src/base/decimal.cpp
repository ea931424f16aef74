#include "base/decimal.h"

#include <algorithm>

#include "base/units.h"

namespace kerf {
namespace {

constexpr std::int64_t kLargest = 1'000'000'000'000'000'000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Removes a leading sign, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// Removes the leading digits, and returns them.
std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// The result is capped at a magnitude that already puts every nonzero number out of range.
std::int64_t exponent_value(std::string_view text) {
  const bool negative = take_sign(text);
  std::int64_t exponent = 0;
  for (const char digit : text) {
    exponent = std::min<std::int64_t>((exponent * 10) + (digit - '0'), 1'000'000'000'000);
  }
  return negative ? -exponent : exponent;
}

}  // namespace

std::optional<DecimalParts> split_decimal(std::string_view text) {
  DecimalParts parts{.negative = take_sign(text), .whole = take_digits(text)};
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    parts.fraction = take_digits(text);
  }
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    parts.exponent = text;
    take_sign(text);
    if (take_digits(text).empty()) return std::nullopt;
  }
  if (!text.empty()) return std::nullopt;
  return parts;
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  const auto parts = split_decimal(text);
  return parts ? from_parts(*parts) : std::nullopt;
}

std::optional<Decimal> Decimal::from_parts(const DecimalParts& parts) {
  if (!parts.has_digits()) return std::nullopt;
  Decimal number;
  number.negative_ = parts.negative;
  number.exponent_ = exponent_value(parts.exponent);
  for (const char digit : parts.whole) number.append_digit(digit, /*after_point=*/false);
  for (const char digit : parts.fraction) number.append_digit(digit, /*after_point=*/true);
  return number;
}

void Decimal::append_digit(char digit, bool after_point) {
  if (digits_ < kLargest / 10) {
    digits_ = (digits_ * 10) + static_cast<std::uint64_t>(digit - '0');
    if (after_point) --exponent_;
  } else {
    lost_digits_ |= digit != '0';
    if (!after_point) ++exponent_;
  }
}

std::optional<Decimal::Whole> Decimal::scaled(int tens, int twos) const {
  WideInt value = WideInt{digits_} << twos;
  bool has_fraction = lost_digits_;
  std::int64_t exponent = exponent_ + tens;
  for (; exponent < 0 && value != 0; ++exponent) {
    has_fraction |= value % 10 != 0;
    value /= 10;
  }
  for (; exponent > 0 && value != 0 && value <= kLargest; --exponent) value *= 10;
  if (value > kLargest) return std::nullopt;
  return Whole{static_cast<std::int64_t>(value), has_fraction};
}

}  // namespace kerf
