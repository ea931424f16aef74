#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "base/error.h"

namespace kerf::cel {

// A position in an expression's text. Lines and columns start at 1, and columns count code points.
struct Place {
  std::size_t line = 1;
  std::size_t column = 1;

  bool operator==(const Place&) const = default;
};

// These functions append a place to an error's message.
inline Failure at(Place place, Error error) {
  const std::string line = place.line > 1 ? fmt::format("line {}, ", place.line) : "";
  error.message += fmt::format(" ({}column {})", line, place.column);
  return Failure(std::move(error));
}

inline Failure at(Place place, const Failure& failure) { return at(place, failure.value()); }

template <typename T>
Result<T> at(Place place, Result<T> result) {
  if (!result) return at(place, std::move(result.error()));
  return result;
}

}  // namespace kerf::cel
