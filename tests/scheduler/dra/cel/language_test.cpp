#include "support/scheduler/selector_tables.h"

namespace kerf::test {
namespace {

TEST(CelLanguage, NumbersAreWrittenInSeveralWays) {
  ExpectAllHold({
      R"(0x1F == 31 && 0xffu == 255U && 010 == 10 && -0x10 == -16)",
      R"(.5 == 0.5 && 1e3 == 1000.0 && 2.5E-1 == 0.25)",
      R"(-9223372036854775808 < -9223372036854775807 && 18446744073709551615u > 0u)",
      R"(--5 == 5 && !!true && 1 -1 == 0 && 1 - -1 == 2)",
  });
}

TEST(CelLanguage, StringsHaveEscapesUnlessRaw) {
  ExpectAllHold({
      R"('\x41\101\u0041\U00000041' == "AAAA" && '\xe9' == 'é' && '\U0001F600' == '😀')",
      R"('\a\b\f\n\r\t\v\\\'\"\`\?' == '\007\010\014\012\015\011\013\134\047\042\140\077')",
      R"(r'\d' == '\\d' && R"\" == '\\' && '''it's''' == "it's" && """""" == '')",
      "'''a\r\nb''' == 'a\\nb' // A comment.\n",
  });
}

TEST(CelLanguage, BadSyntaxIsRefusedWithItsColumn) {
  for (const auto& [expression, words] : std::initializer_list<FailingSelector>{
           {"", "expected a value, but found the end (column 1)"},
           {"true false", R"(expected an operator, but found "false" (column 6))"},
           {"(true", "expected \")\", but found the end (column 6)"},
           {"device.driver = 'a'", R"("=" is not part of CEL (column 15))"},
           {"'é' == 'a", "a string has no closing quote (column 8)"},
           {"'a\nb' == ''", "a string has no closing quote (column 1)"},
           {R"('\q')", "a string has an unknown escape (column 1)"},
           {R"('\ud800')", "a string has an escape of no character (column 1)"},
           {"has(device['driver'])", "has() takes one field, as in has(a.b) (column 1)"},
           {"[1].all(1, true)", R"(expected a name, but found "1" (column 9))"},
           {"'\xC0\x80'", "the expression is not UTF-8"},
       }) {
    EXPECT_EQ(SelectorVerdict(expression), fmt::format("refused: {}", words));
  }
}

TEST(CelLanguage, OperatorsBindAsInC) {
  ExpectAllHold({
      R"(1 + 2 * 3 == 7 && 10 - 3 - 2 == 5 && -7 / 2 == -3 && -7 % 2 == -1 && 7u / 2u == 3u)",
      R"(true || false && false)",
      R"((false ? 1 : true ? 2 : 3) == 2 && 1 < 2 == true)",
      R"('a' + 'b' == 'ab' && [1] + [2] == [1, 2,] && 1.0 / 0.0 > 1e308)",
  });
}

TEST(CelLanguage, NumbersOfAnyTypeCompare) {
  ExpectAllHold({
      R"(gpu.index == 2u && gpu.index == 2.0 && gpu.index < 2.5 && gpu.index in [1.0, 2.0])",
      R"(-1 < 0u && 9223372036854775807 < 9223372036854775808u && dyn(-1) != 18446744073709551615u)",
      R"(0.0 / 0.0 != 0.0 / 0.0 && false < true && 'Z' < 'a' && 'z' < 'é')",
      R"(gpu.index != '2' && gpu.type != null && null == null)",
      R"({'a': [1], 'b': [2]} == {'b': [2], 'a': [1]} && {1: 1} != {2: 1} && dyn({1: 2})[1u] == 2)",
  });
}

TEST(CelLanguage, ArithmeticThatCannotBeDoneIsAnError) {
  ExpectErrors({
      {R"(9223372036854775807 + 1)", "overflows"},
      {R"(-9223372036854775808 / -1)", "overflows"},
      {R"(-9223372036854775808 % -1)", "overflows"},
      {R"(-(-9223372036854775808))", "overflows"},
      {R"(4294967296 * 4294967296)", "overflows"},
      {R"(0u - 1u)", "overflows"},
      {R"(1 / 0)", "divided by zero"},
      {R"(gpu.index + 1.0)", R"("+" does not apply to int and double)"},
      {R"(gpu.type < 1)", "string cannot be compared with int"},
      {R"(0.0 / 0.0 < 1.0)", "NaN has no order"},
      {R"([1][1])", "the list has no index 1"},
      {R"([1][-1])", "the list has no index -1"},
      {R"({'a': 1}.b)", R"(the map has no key "b")"},
      {R"(gpu.index ? 1 : 2)", "a condition is int, not bool"},
  });
}

TEST(CelLanguage, ADecisiveTermOutweighsAnErrorOnEitherSide) {
  ExpectAllHold({
      R"((gpu.nothing || true) && (true || gpu.nothing))",
      R"(!(gpu.nothing && false) && !(false && gpu.nothing) && !(gpu.index && false))",
      R"(true ? true : gpu.nothing)",
      R"([0, 1].exists(x, 1 / x == 1) && ![0, 1].all(x, 1 / x == 0))",
      R"(cel.bind(unused, gpu.nothing, true))",
      R"(!(gpu.nothing in []))",
  });
  ExpectErrors({
      {R"(gpu.nothing || false)", "no attribute"},
      {R"(true && gpu.nothing)", "no attribute"},
      {R"([1, 0].all(x, 1 / x == 1))", "divided by zero"},
      {R"([1, 1, 0].exists_one(x, 1 / x == 1))", "divided by zero"},
      {R"([1, 0].map(x, 1 / x))", "divided by zero"},
      {R"(cel.bind(used, gpu.nothing, used))", "no attribute"},
  });
}

TEST(CelLanguage, MacrosRangeOverListsAndKeys) {
  ExpectAllHold({
      R"([].all(x, false) && ![].exists(x, true) && ![1, 1].exists_one(x, x == 1))",
      R"([1, 2, 3].map(x, x * 2) == [2, 4, 6] && [1, 2, 3].map(x, x > 1, x * 2) == [4, 6])",
      R"([1, 2, 3].filter(x, x != 2) == [1, 3] && {'a': 1}.map(k, k) == ['a'])",
      R"([1, 2].all(x, [3].all(y, y > x) && x < 3))",
      R"([[1]].all(x, x.all(x, x == 1) && x == [1]))",
      R"(cel.bind(x, 1, cel.bind(x, x + 1, x) == 2 && x == 1))",
      R"(cel.bind(device, {'a': true}, device.a))",
  });
}

TEST(CelLanguage, OptionalsStandInForWhatMayBeMissing) {
  ExpectAllHold({
      R"(gpu.?nothing.orValue(7) == 7 && gpu.?index.orValue(gpu.nothing) == 2)",
      R"(gpu[?'type'].value() == 'gpu' && !gpu[?'nothing'].hasValue() && ![1][?1].hasValue())",
      R"(gpu.?nothing.or(gpu.?index) == optional.of(2) && gpu.?nothing == optional.none())",
      R"(!{'a': {'b': 1}}.?a.c.hasValue() && {'a': {'b': 1}}.?a.b.value() == 1)",
      R"(has({'a': {'b': 1}}.?a.b) && !has({'a': {'b': 1}}.?c.b) && !has(gpu.index.a))",
      R"([1, 2].first().value() == 1 && [1, 2].last().value() == 2 && ![].first().hasValue())",
  });
  ExpectErrors({{R"(gpu.?nothing.value())", "an optional has no value"}});
}

}  // namespace
}  // namespace kerf::test
