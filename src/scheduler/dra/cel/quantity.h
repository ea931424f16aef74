#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/units.h"

namespace kerf::cel {

// A Kubernetes quantity as a CEL value. It is exact to nine decimal places, and its magnitude fits
// an int64.
//
// Some of Kubernetes' answers depend on its internal representation of the number, so this class
// tracks that too. For example, isInteger() is false for "1000m" and for "1.5Gi".
class Quantity {
 public:
  static Result<Quantity> parse(std::string_view text);
  static Quantity of_integer(std::int64_t number);
  // Makes the quantity that results from the API server's canonical text for this amount.
  static Quantity of_thousandths(std::int64_t thousandths);

  // Returns -1, 0 or 1.
  int compare(const Quantity& other) const;

  Quantity negated() const;
  Result<Quantity> plus(const Quantity& other) const;
  bool is_sum() const { return is_sum_; }

  Result<std::optional<std::int64_t>> as_integer() const;
  Result<double> as_double() const;

 private:
  // Kubernetes stores digits × 10^scale, with the digits in an int64 (kSmall) or in a number of any
  // size (kBig). A sum has whichever of its terms' forms comes later in this list.
  enum class Form : std::uint8_t { kSmall, kBig, kUnknown };

  Quantity(WideInt billionths, int scale, Form form)
      : billionths_(billionths), scale_(scale), form_(form) {}

  WideInt digits() const;
  Result<> check_form_known() const;

  WideInt billionths_;
  int scale_;  // From -9 to 18.
  Form form_;
  bool is_sum_ = false;
};

}  // namespace kerf::cel
