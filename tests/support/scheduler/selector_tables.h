#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "support/scheduler/selectors.h"

namespace kerf::test {

inline std::string VerdictOnSample(std::string_view expression) {
  return SelectorVerdict(WithSampleVariables(expression));
}

inline void ExpectAllHold(std::initializer_list<std::string_view> expressions) {
  for (const std::string_view expression : expressions) {
    EXPECT_EQ(VerdictOnSample(expression), "true") << expression;
  }
}

struct FailingSelector {
  std::string_view expression;
  std::string_view words;
};

// Expects each case to give an error that Kubernetes gives too, which `|| true` therefore absorbs.
inline void ExpectErrors(std::initializer_list<FailingSelector> cases) {
  for (const auto& [expression, words] : cases) {
    EXPECT_THAT(VerdictOnSample(expression),
                testing::AllOf(testing::StartsWith("error: "), testing::HasSubstr(words)))
        << expression;
    EXPECT_EQ(VerdictOnSample(fmt::format("dyn({}) == 0 || true", expression)), "true")
        << expression;
  }
}

// Expects each case to be unsupported by Kerf, which even `|| true` does not absorb.
inline void ExpectUnsupported(std::initializer_list<FailingSelector> cases) {
  for (const auto& [expression, words] : cases) {
    EXPECT_THAT(
        VerdictOnSample(fmt::format("dyn({}) == 0 || true", expression)),
        testing::AllOf(testing::HasSubstr("Kerf does not support "), testing::HasSubstr(words)))
        << expression;
  }
}

}  // namespace kerf::test
