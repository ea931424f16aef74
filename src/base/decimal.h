#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kerf {

// The pieces of a number such as "-12.5e+3", as views of its text. Any of them may be empty.
struct DecimalParts {
  bool negative = false;
  std::string_view whole;     // The digits before the point.
  std::string_view fraction;  // The digits after the point.
  std::string_view exponent;  // What follows "e" or "E": an optional sign, and digits.

  bool has_digits() const { return !whole.empty() || !fraction.empty(); }
};

// Returns nothing if `text` contains anything but these pieces, in this order.
std::optional<DecimalParts> split_decimal(std::string_view text);

// A number such as "12", "-0.5" or "1e+05", read without the rounding of a double.
class Decimal {
 public:
  struct Whole {
    std::int64_t magnitude = 0;
    bool has_fraction = false;
  };

  // Returns nothing unless the whole of `text` is one number.
  static std::optional<Decimal> parse(std::string_view text);

  // Returns nothing unless parts.has_digits().
  static std::optional<Decimal> from_parts(const DecimalParts& parts);

  bool is_negative() const { return negative_ && digits_ != 0; }

  // Returns the integer part of |number| × 10^tens × 2^twos, or nothing if that exceeds 10^18.
  // REQUIRES: 0 <= twos <= 60.
  std::optional<Whole> scaled(int tens = 0, int twos = 0) const;

 private:
  void append_digit(char digit, bool after_point);

  // The magnitude is digits_ × 10^exponent_. At most 18 significant digits are kept.
  bool negative_ = false;
  std::uint64_t digits_ = 0;
  std::int64_t exponent_ = 0;
  bool lost_digits_ = false;  // Whether a nonzero digit was dropped.
};

}  // namespace kerf
