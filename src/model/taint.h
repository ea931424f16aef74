#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace kerf {

// Closes a node or a device to pods that do not tolerate it.
struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  auto operator<=>(const Taint&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Taint& taint) {
    return Hash::combine(std::move(hash), taint.key, taint.value, taint.effect);
  }
};

struct Toleration {
  // How a taint's value must compare with `value`. kGreater and kLess compare integers.
  enum class Operator : std::uint8_t { kEqual, kGreater, kLess };

  std::string key;                   // Empty matches any key.
  std::optional<std::string> value;  // Absent matches any value.
  std::string effect;                // Empty matches any effect.
  Operator comparison = Operator::kEqual;

  auto operator<=>(const Toleration&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Toleration& toleration) {
    return Hash::combine(std::move(hash), toleration.key, toleration.value, toleration.effect,
                         toleration.comparison);
  }
};

bool tolerates_all(std::span<const Toleration> tolerations, std::span<const Taint> taints);

}  // namespace kerf
