#pragma once

#include <optional>
#include <string_view>

#include "base/decimal.h"

namespace kerf {

// The syntax of a Kubernetes quantity such as "500m", "1.5Gi" or "1e3". Its value is
// number × 10^tens × 2^twos.
//
// Fields of objects (k8s/fields/quantity.h) and device selectors (scheduler/dra/cel/quantity.h) are
// both parsed here. Each of those readers then applies its own range, rounding and errors.
struct QuantityParts {
  DecimalParts number;
  int tens = 0;  // Set by a decimal suffix: 3 for "k".
  int twos = 0;  // Set by a binary suffix: 10 for "Ki".

  bool has_suffix() const { return tens != 0 || twos != 0; }
};

// Returns nothing unless `text` is a number followed by at most one suffix. The caller decides
// whether to accept a number without digits ("Mi"), or an exponent as well as a suffix ("1e3Mi").
std::optional<QuantityParts> split_quantity(std::string_view text);

}  // namespace kerf
