#pragma once

#include <cmath>

namespace kerf {

// These approximations are accurate to about four digits, and give the same result on every
// platform. They use only operations that IEEE 754 rounds exactly, unlike a maths library's exp()
// and log().

inline constexpr double kLogOfTwo = 0.6931471805599453;

inline double portable_exp(double x) {
  double power = 1 + (x / (1 << 24));
  for (int i = 0; i < 24; ++i) power *= power;
  return power;
}

// REQUIRES: x > 0.
inline double portable_log(double x) {
  for (int i = 0; i < 24; ++i) x = std::sqrt(x);
  return (x - 1) * (1 << 24);
}

}  // namespace kerf
