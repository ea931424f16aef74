#pragma once

#include <compare>
#include <cstddef>
#include <utility>

namespace kerf {

// A small integer that identifies one `Thing`. Ids of different things are different types.
template <typename Thing, typename Number>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(std::size_t index) : number_(static_cast<Number>(index)) {}

  constexpr std::size_t index() const { return number_; }

  friend constexpr auto operator<=>(Id, Id) = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Id id) {
    return Hash::combine(std::move(hash), id.number_);
  }

 private:
  Number number_ = 0;
};

}  // namespace kerf
