#include "model/taint.h"

#include <algorithm>
#include <charconv>

namespace kerf {
namespace {

// Kubernetes accepts only the usual spelling: no plus sign, no leading zero and no "-0".
std::optional<std::int64_t> as_decimal_integer(const std::string& text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? std::optional(number) : std::nullopt;
}

bool tolerates_value(const Toleration& toleration, const std::string& value) {
  if (!toleration.value) return true;
  if (toleration.comparison == Toleration::Operator::kEqual) return toleration.value == value;
  const auto bound = as_decimal_integer(*toleration.value);
  const auto number = as_decimal_integer(value);
  if (!bound || !number) return false;
  return toleration.comparison == Toleration::Operator::kGreater ? number > bound : number < bound;
}

}  // namespace

bool tolerates_all(std::span<const Toleration> tolerations, std::span<const Taint> taints) {
  return std::ranges::all_of(taints, [tolerations](const Taint& taint) {
    return std::ranges::any_of(tolerations, [&taint](const Toleration& toleration) {
      return (toleration.key.empty() || toleration.key == taint.key) &&
             tolerates_value(toleration, taint.value) &&
             (toleration.effect.empty() || toleration.effect == taint.effect);
    });
  });
}

}  // namespace kerf
