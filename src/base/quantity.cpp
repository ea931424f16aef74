#include "base/quantity.h"

#include <algorithm>
#include <array>

namespace kerf {
namespace {

struct Suffix {
  std::string_view text;
  int tens = 0;
  int twos = 0;
};

// The empty suffix comes last, and matches any text.
constexpr std::array kSuffixes = {
    Suffix{"Ki", 0, 10}, Suffix{"Mi", 0, 20}, Suffix{"Gi", 0, 30}, Suffix{"Ti", 0, 40},
    Suffix{"Pi", 0, 50}, Suffix{"Ei", 0, 60}, Suffix{"n", -9},     Suffix{"u", -6},
    Suffix{"m", -3},     Suffix{"k", 3},      Suffix{"M", 6},      Suffix{"G", 9},
    Suffix{"T", 12},     Suffix{"P", 15},     Suffix{"E", 18},     Suffix{""},
};

}  // namespace

std::optional<QuantityParts> split_quantity(std::string_view text) {
  const Suffix& suffix =
      *std::ranges::find_if(kSuffixes, [text](const Suffix& s) { return text.ends_with(s.text); });
  const auto number = split_decimal(text.substr(0, text.size() - suffix.text.size()));
  if (!number) return std::nullopt;
  return QuantityParts{*number, suffix.tens, suffix.twos};
}

}  // namespace kerf
