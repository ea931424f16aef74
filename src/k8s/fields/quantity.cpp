#include "k8s/fields/quantity.h"

#include "base/quantity.h"
#include "base/text.h"
#include "model/limits.h"

namespace kerf {
namespace {

Result<Decimal::Whole> parse_exactly(std::string_view text, int tens, std::int64_t most) {
  const auto parts = split_quantity(trimmed(text));
  const auto number = parts ? Decimal::from_parts(parts->number) : std::nullopt;
  if (!number) return bad_input("not a quantity such as 2, 500m or 16Gi.");
  if (!parts->number.exponent.empty() && parts->has_suffix()) {
    return bad_input("but a quantity cannot have both an exponent and a suffix.");
  }
  if (number->is_negative()) return bad_input("but it cannot be negative.");
  const auto whole = number->scaled(tens + parts->tens, parts->twos);
  if (!whole || whole->magnitude + (whole->has_fraction ? 1 : 0) > most) {
    return bad_input("but the limit is {}{}.", most, tens == 3 ? "m" : "");
  }
  return *whole;
}

std::int64_t value_or_reject(const Json& quantity, const Result<std::int64_t>& value) {
  if (value) return *value;
  quantity.reject_value(value.error().message);
  return 0;
}

}  // namespace

Result<std::int64_t> parse_quantity(std::string_view text, int tens, std::int64_t most) {
  const Decimal::Whole whole = KERF_TRY(parse_exactly(text, tens, most));
  return whole.magnitude + (whole.has_fraction ? 1 : 0);
}

MilliCpu read_cpu(const Json& quantity) {
  if (!quantity.exists()) return {};
  return MilliCpu(value_or_reject(quantity, parse_quantity(quantity.text(), 3, kMaxCpu.count())));
}

Bytes read_memory(const Json& quantity) {
  if (!quantity.exists()) return {};
  return Bytes(value_or_reject(quantity, parse_quantity(quantity.text(), 0, kMaxMemory.count())));
}

std::int64_t read_amount(const Json& quantity) {
  if (!quantity.exists()) return 0;
  const auto amount = parse_quantity(quantity.text(), 0, kMaxAmount);
  const bool is_huge = !amount && parse_quantity(quantity.text(), -30, kMaxAmount);
  return is_huge ? kMaxAmount : value_or_reject(quantity, amount);
}

std::int64_t read_count(const Json& quantity, std::int64_t most) {
  if (!quantity.exists()) return 0;
  const auto count = [&]() -> Result<std::int64_t> {
    const Decimal::Whole whole = KERF_TRY(parse_exactly(quantity.text(), 0, most));
    if (whole.has_fraction) return bad_input("not a whole number.");
    return whole.magnitude;
  };
  return value_or_reject(quantity, count());
}

}  // namespace kerf
