#include "base/quantity.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace kerf::test {
namespace {

std::string PartsOfQuantity(std::string_view text) {
  const auto parts = split_quantity(text);
  if (!parts) return "none";
  const auto& [negative, whole, fraction, exponent] = parts->number;
  return fmt::format("{}|{}|{}|{}|{}|{}", negative ? "-" : "", whole, fraction, exponent,
                     parts->tens, parts->twos);
}

TEST(QuantitySyntax, AnEIsASuffixAtTheEndAndAnExponentBeforeDigits) {
  EXPECT_EQ(PartsOfQuantity("-01.50Gi"), "-|01|50||0|30");
  EXPECT_EQ(PartsOfQuantity("1E"), "|1|||18|0");
  EXPECT_EQ(PartsOfQuantity("1Ei"), "|1|||0|60");
  EXPECT_EQ(PartsOfQuantity("1E-3"), "|1||-3|0|0");
  for (const char* text : {"1e", "1e+", "1K", "1 ", "1.2.3", "1e1.5", "--1"}) {
    EXPECT_EQ(PartsOfQuantity(text), "none") << text;
  }
}

TEST(QuantitySyntax, TheCallerDecidesOnMissingDigitsAndOnAnExponentWithASuffix) {
  EXPECT_EQ(PartsOfQuantity("Mi"), "||||0|20");
  EXPECT_EQ(PartsOfQuantity("1e3m"), "|1||3|-3|0");
}

}  // namespace
}  // namespace kerf::test
