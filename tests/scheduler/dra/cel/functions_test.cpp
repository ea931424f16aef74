#include "support/scheduler/selector_tables.h"

namespace kerf::test {
namespace {

TEST(CelFunctions, ConversionsFollowGo) {
  ExpectAllHold({
      R"(int('+12') == 12 && int(-2.9) == -2 && int(3u) == 3 && uint('7') == 7u && uint(0.9) == 0u)",
      R"(double('1e3') == 1000.0 && double('+.5') == 0.5 && double('5.') == 5.0 && double(2u) == 2.0)",
      R"(bool('T') && !bool('0') && string(true) == 'true' && string(-3) + string(4u) == '-34')",
      R"(string(100000.0) == '100000' && string(1234567.0) == '1.234567e+06')",
      R"(string(0.0001) == '0.0001' && string(0.00001) == '1e-05' && string(1.0 / 0.0) == '+Inf')",
      R"(type(gpu.type) == string && type(gpu) == map && type(null) == null_type && type(int) == type)",
  });
  ExpectErrors({
      {R"(int(gpu.type))", R"("gpu" cannot be read as int)"},
      {R"(int(' ' + '1'))", "cannot be read"},
      {R"(uint('+' + '1'))", "cannot be read"},
      {R"(double('1' + 'e'))", "cannot be read"},
      {R"(bool('y' + 'es'))", "cannot be read"},
      {R"(uint(0 - 1))", "out of the range"},
      {R"(int(1e18 * 10.0))", "out of the range"},
  });
}

TEST(CelFunctions, StringsCountCodePoints) {
  ExpectAllHold({
      R"('añb😀'.size() == 4 && size('') == 0)",
      R"('añb'.charAt(1) == 'ñ' && 'añb'.charAt(3) == '')",
      R"('añb😀'.substring(1, 3) == 'ñb' && 'añb'.substring(2) == 'b' && 'añb'.substring(3) == '')",
      R"('ñaña'.indexOf('a') == 1 && 'ñaña'.indexOf('a', 2) == 3 && 'ña'.indexOf('a', 9) == -1)",
      R"('ñaña'.lastIndexOf('a') == 3 && 'ñaña'.lastIndexOf('a', 2) == 1 && ''.lastIndexOf('a') == -1)",
      R"('ña'.lastIndexOf('a', 2) == -1 && 'ña'.lastIndexOf('') == 2 && 'ña'.indexOf('', 9) == 9)",
  });
  ExpectErrors({
      {R"('añb'.charAt(4))", "index 4 is outside the string"},
      {R"('añb'.substring(-1))", "index -1 is outside the string"},
      {R"('añb'.substring(2, 1))", "ends before it starts"},
      {R"('añb'.indexOf('a', -1))", "index -1 is outside the string"},
      {R"(gpu.index.startsWith('a'))", R"("startsWith" does not apply to int and string)"},
  });
}

TEST(CelFunctions, StringsAreSearchedSplitAndJoined) {
  ExpectAllHold({
      R"('abc'.startsWith('ab') && 'abc'.endsWith('bc') && 'abc'.contains('b') && ''.contains(''))",
      R"('AÑZ['.lowerAscii() == 'aÑz[' && 'añz{'.upperAscii() == 'AñZ{')",
      R"(' \t\u00a0a b\u3000\n'.trim() == 'a b' && '  '.trim() == '' && '\u200b'.trim() != '')",
      R"('aaa'.replace('a', 'bb') == 'bbbbbb' && 'aaa'.replace('a', 'b', 2) == 'bba')",
      R"('añ'.replace('', '-') == '-a-ñ-' && ''.replace('', '-') == '-' && 'a'.replace('a', '', 0) == 'a')",
      R"('a,b,'.split(',') == ['a', 'b', ''] && 'a,b,c'.split(',', 2) == ['a', 'b,c'])",
      R"('añb'.split('') == ['a', 'ñ', 'b'] && 'añb'.split('', 2) == ['a', 'ñb'])",
      R"(''.split(',') == [''] && ''.split('') == [] && 'a'.split(',', 0) == [])",
      R"(['a', 'b'].join() == 'ab' && ['', 'b'].join('-') == '-b')",
  });
}

TEST(CelFunctions, PatternsMatchAnywhereUnlessAnchored) {
  ExpectAllHold({
      R"(gpu.productName.matches('A100') && !gpu.productName.matches('^A100'))",
      R"(matches(gpu.productName, '(?i)sxm\\d') && 'ñ'.matches('^.$') && 'gpu'.matches(gpu.type))",
      R"(gpu.productName.find('[0-9]+GB') == '40GB' && 'abc'.find('x') == '')",
      R"('a1b22'.findAll('[0-9]+') == ['1', '22'] && 'a1b22'.findAll('[0-9]', 2) == ['1', '2'])",
      R"('ñaab'.findAll('a*') == ['', 'aa', ''] && 'aa'.findAll('^a') == ['a'])",
      R"('a b'.findAll('\\b') == ['', '', '', ''] && 'a'.findAll('a', 0) == [])",
  });
}

TEST(CelFunctions, ListsAreOrderedSummedAndTakenAsSets) {
  ExpectAllHold({
      R"([1, 1, 2].isSorted() && !['b', 'a'].isSorted() && [2, 1, 3].min() == 1 && [2, 3, 1].max() == 3)",
      R"([1, 2].sum() == 3 && [0.5, 0.25].sum() == 0.75 && [1u].sum() == 1u)",
      R"([1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(2) == -1)",
      R"(sets.contains([1, 2], [2, 2]) && sets.contains([1], []) && !sets.contains([1], [1, 2]))",
      R"(sets.intersects([1, 2], [2, 3]) && !sets.intersects([1], []))",
      R"(sets.equivalent([1, 2], [2, 1, 1]) && !sets.equivalent([1], [1, 2]))",
  });
  ExpectErrors({
      {R"([1].filter(x, false).min())", "an empty list"},
      {R"([9223372036854775807, 1].sum())", "overflows"},
  });
}

TEST(CelFunctions, QuantitiesCompareByTheirValue) {
  ExpectAllHold({
      R"(amounts.memory == quantity('40960Mi') && amounts.memory.isGreaterThan(quantity('40G')))",
      R"(quantity('1.5Gi') == quantity('1536Mi') && quantity('1e3') == quantity('+1k'))",
      R"(quantity('.5') == quantity('500m') && quantity('1E') == quantity('1E18'))",
      R"(quantity('1n').isLessThan(quantity('1u')) && quantity('0.1n') == quantity('1n'))",
      R"(quantity('-1').compareTo(quantity('1')) == -1 && sign(quantity('-1m')) == -1)",
      R"(quantity('1k').add(24) == quantity('1Ki') && quantity('1').sub(quantity('1m')) == quantity('999m'))",
      R"(isQuantity('1.') && !isQuantity('') && !isQuantity('1K') && !isQuantity('1 ') && !isQuantity('1GB'))",
      R"(!isQuantity('1e') && !isQuantity('1e1.5') && !isQuantity('1.2.3') && !isQuantity('gpu'))",
      R"(dyn(amounts.memory) != 1 && dyn(1) != amounts.memory)",
  });
  ExpectErrors({
      {R"(quantity('1GB'))", R"("1GB" is not a quantity)"},
      {R"(dyn(amounts.memory) == '40Gi')", "quantity cannot be compared with string"},
      {R"(dyn(amounts.memory) > 1)", "quantity cannot be compared with int"},
  });
}

TEST(CelFunctions, WhetherAQuantityIsAnIntegerDependsOnHowItWasWritten) {
  ExpectAllHold({
      R"(amounts.multiprocessors.asInteger() == 108 && amounts.memory.asInteger() == 42949672960)",
      R"(!amounts.slices.isInteger() && amounts.slices.asApproximateFloat() == 1.5)",
      R"(quantity('1.5k').asInteger() == 1500 && quantity('99Ti').isInteger())",
      R"(!quantity('1000m').isInteger() && !quantity('1.5Gi').isInteger() && !quantity('1Pi').isInteger())",
      R"(!quantity('500m').add(quantity('500m')).isInteger() && quantity('1').add(quantity('0m')).isInteger())",
      R"(quantity('9m').asApproximateFloat() == 9.0 * 0.001)",
  });
  ExpectErrors({{R"(quantity('1.0').asInteger())", "not an integer"}});
}

TEST(CelFunctions, VersionsRankAsSemverSays) {
  ExpectAllHold({
      R"(gpu.driverVersion.major() == 570 && gpu.driverVersion.minor() == 86 && gpu.driverVersion.patch() == 15)",
      R"(semver('1.10.0').isGreaterThan(semver('1.9.0')) && semver('1.0.0+a') == semver('1.0.0+b'))",
      R"(cel.bind(v, ['-2', '-10', '-a', '-a.1', '-a.b', '-b-1', ''].map(end, semver('1.0.0' + end)),
           [0, 1, 2, 3, 4, 5].all(i, v[i].isLessThan(v[i + 1]) && v[i + 1].compareTo(v[i]) == 1)))",
      R"(['1.0', 'v1.0.0', '01.0.0', '1.0.0-', '1.0.0-01', '1.0.0+', '1.0.0.0', ''].all(v, !isSemver(v)))",
      R"(semver('v01.2', true) == semver('1.2.0') && semver('1.0.00-a', true) == semver('1.0.0-a'))",
      R"(isSemver('7', true) && !isSemver('1.2-a', true) && !isSemver('', true) && !isSemver('1', false))",
      R"(gpu.driverVersion != '570.86.15' && !('570.86.15' == gpu.driverVersion))",
  });
  ExpectErrors({
      {R"(semver('1.0'))", R"("1.0" is not a semantic version)"},
      {R"(gpu.driverVersion == '570.86.15')", "semver cannot be compared with string"},
      {R"(gpu.type.isGreaterThan(semver('1.0.0')))", "does not apply to string and semver"},
  });
}

}  // namespace
}  // namespace kerf::test
