#include <array>
#include <string>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "support/scheduler/selector_tables.h"

namespace kerf::test {
namespace {

std::string RepeatedText(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

// Returns an expression that starts x at `seed`, replaces it by `doubling` so many times, and then
// evaluates `body`.
std::string AfterDoubling(std::string_view seed, std::string_view doubling, int times,
                          std::string_view body) {
  return fmt::format("cel.bind(x, {}, {}{}{})", seed,
                     RepeatedText(fmt::format("cel.bind(x, {}, ", doubling), times), body,
                     RepeatedText(")", times));
}

TEST(CelLimits, WhatKerfLacksIsRefusedEvenWhereItWouldNotRun) {
  for (const auto& [expression, words] : std::initializer_list<FailingSelector>{
           {"duration('1s') > duration('0s')", R"(the function "duration" (column 9))"},
           {"url('https://a').getHost() == 'a'", R"(the function "url")"},
           {"'%d'.format([1]) == '1'", R"(the method "format")"},
           {"strings.quote('a') == 'a'", R"(the function "strings.quote")"},
           {"[1].sortBy(x, x) == [1]", R"(the method "sortBy")"},
           {"optional.of(1).optMap(x, x).hasValue()", R"(the method "optMap")"},
           {"[1].all(i, x, x > i)", R"("all" with two variables)"},
           {"'a'.trim('a') == ''", R"(the method "trim" with 1 argument)"},
           {"b'a' == b'a'", "bytes"},
           {"[?optional.none()] == []", "optional elements"},
           {".device.driver == ''", "a name with a dot in front"},
           {"device.colour == ''", R"(the field "colour" of a device)"},
           {"node.name == ''", R"(the name "node")"},
           {"device.driver.matches('(')", R"(the regular expression "(": missing)"},
           {R"(device.driver.matches(r'\B'))", R"(\B or \C)"},
           {"quantity('1e30') == quantity('1')", R"(the quantity "1e30")"},
           {"9223372036854775808 > 0", "the number"},
       }) {
    EXPECT_THAT(SelectorVerdict(fmt::format("true || {}", expression)),
                testing::StartsWith(fmt::format("refused: Kerf does not support {}", words)));
  }
}

TEST(CelLimits, AnAnswerThatKerfCannotBeSureOfIsNeverPassedOver) {
  ExpectUnsupported({
      {"'a'.matches(gpu.type + '(')", "the regular expression"},
      {"isQuantity(string(gpu.index) + '0E')", "the quantity"},
      {"isQuantity('Mi')", "the quantity"},
      {"quantity('9E').add(quantity('9E'))", "so large a quantity"},
      {"amounts.memory == amounts.memory.add(0)", "use compareTo()"},
      {"gpu.driverVersion in ['1.0.0']", "a semver in a list of string"},
      {"[gpu.driverVersion] == [gpu.type]", "comparing elements"},
      {"[gpu.index, gpu.type].max()", "mixed types"},
      {"[1].filter(x, x > gpu.index).sum()", "the sum of an empty list"},
      {"{gpu.type: 1, 'gpu': 2}", "the same key twice"},
      {"[1][dyn(0.0)]", "double as a key or an index"},
      {"double('0x1p2')", "as double"},
      {"dyn(9007199254740993) == 9007199254740992.0", "so large an integer"},
      {"[1, 2].exists(x, x == 2 || isQuantity(string(x) + '0E'))", "the quantity"},
      {"cel.bind(unused, isQuantity(string(gpu.index) + '0E'), true)", "the quantity"},
  });
  const PublishedDevice vast{.capacity = {{"bytes", {.amount = (std::int64_t{1} << 50) * 1000}}}};
  EXPECT_EQ(SelectorVerdict("device.capacity.d.bytes == quantity('1Pi')", "d", vast), "true");
  EXPECT_THAT(SelectorVerdict("device.capacity.d.bytes.isInteger()", "d", vast),
              testing::HasSubstr("does not support"));
}

TEST(CelLimits, AnExpressionHasAtMostTenKibibytes) {
  EXPECT_EQ(SelectorVerdict("true" + std::string(10'236, ' ')), "true");
  EXPECT_EQ(SelectorVerdict("true" + std::string(10'237, ' ')),
            "refused: the expression has 10,241 bytes, but at most 10 KiB are allowed");
}

TEST(CelLimits, NestingIsLimitedButAChainOfAlternativesIsNot) {
  EXPECT_EQ(SelectorVerdict(RepeatedText("(", 99) + "true" + RepeatedText(")", 99)), "true");
  EXPECT_EQ(SelectorVerdict(RepeatedText("false || ", 1000) + "true"), "true");
  for (const std::string& deep :
       {RepeatedText("(", 5000), RepeatedText("[", 5000), RepeatedText("true?1:", 1000),
        RepeatedText("1+", 5000) + "1", "device.attributes" + RepeatedText(".a", 5000),
        AfterDoubling("1", "[[[[[x]]]]]", 30, "x == x")}) {
    EXPECT_THAT(SelectorVerdict(deep), testing::HasSubstr("nested more than 100 deep"));
  }
}

TEST(CelLimits, TimeAndMemoryAreLimitedWhateverSpendsThem) {
  const auto loops = [](int depth) {
    return RepeatedText("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(x, ", depth) + "true" +
           RepeatedText(")", depth);
  };
  EXPECT_EQ(SelectorVerdict(loops(4)), "true");
  for (const std::string& costly : {
           loops(9),
           AfterDoubling("'ab'", "x + x", 60, "x == ''"),
           AfterDoubling("[1]", "x + x", 60, "x == []"),
           AfterDoubling("[1]", "[x, x]", 60, "x == x"),
           AfterDoubling("'ab'", "x.replace('', x)", 9, "x == ''"),
           AfterDoubling("'ab'", "x.split('').join(x)", 9, "x == ''"),
           AfterDoubling("'a'", "x + x", 18, "x.contains(x + 'b')"),
           AfterDoubling("'a'", "x + x", 18, "x.matches('a{1000}b')"),
           AfterDoubling("'a'", "x + x", 18, "''.matches(x)"),
       }) {
    EXPECT_THAT(SelectorVerdict(costly + " || true"),
                testing::HasSubstr("more than a million steps"))
        << costly;
  }
}

RC_GTEST_PROP(CelLimits, AMangledSelectorGetsTheSameVerdictTwiceInPrintableWords, ()) {
  constexpr std::array<std::string_view, 4> kSound{
      R"(cel.bind(g, device.attributes['gpu.nvidia.com'], g.?index.orValue(-1) % 2 == 0 || has(g.a)))",
      R"(device.capacity[device.driver].memory.sub(quantity('1.5e3')).compareTo(quantity('4Gi')) > 0)",
      R"(device.driver.split('.', 2).map(p, p != 'é\x41', p.substring(1, 2).find(r'\w+')).size() < 9u)",
      R"({'a': [1.5, .2e1]}['a'].exists(x, x > 1 ? semver('1.0.0-a.1', true).major() in [1] : false))"};
  const auto below = [](std::size_t limit) {
    return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit));
  };
  std::string text(kSound.at(below(kSound.size())));
  for (std::size_t edits = 1 + below(3); edits > 0; --edits) {
    const std::string_view donor = kSound.at(below(kSound.size()));
    const std::size_t from = below(donor.size());
    const std::string_view graft = donor.substr(from, below(6));
    const std::size_t offset = below(text.size());
    text.replace(offset, below(4), graft);
  }
  const std::string verdict = SelectorVerdict(text);
  RC_ASSERT(verdict == SelectorVerdict(text));
  RC_ASSERT(verdict == printable(verdict));
}

}  // namespace
}  // namespace kerf::test
