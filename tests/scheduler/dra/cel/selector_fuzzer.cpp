// A libFuzzer target, which scripts/fuzz builds and runs.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/scheduler/selectors.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using kerf::test::SelectorVerdict;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::string bound = kerf::test::WithSampleVariables(text);
  SelectorVerdict(text);
  const std::string verdict = SelectorVerdict(bound);
  // An expression and its negation must not have the same result.
  if (verdict == "true" || verdict == "false") {
    KERF_CHECK(SelectorVerdict("!(" + bound + "\n)") != verdict);
  }
  return 0;
}
