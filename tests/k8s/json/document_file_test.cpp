#include "k8s/json/document_file.h"

#include <gtest/gtest.h>

#include "k8s/fields/quantity.h"
#include "support/results.h"

namespace kerf::test {
namespace {

std::string Refusal(const std::string& text) { return ErrorOf(DocumentFile::parse(text, "f")); }

// Returns the error from reading a.b[1].c in the last document as a number.
std::string ProblemInside(const std::string& text) {
  const DocumentFile file = ValueOf(DocumentFile::parse(text, "f"));
  const Json document = file.documents().back();
  document["a"]["b"].items().at(1)["c"].integer(0, 9);
  return ErrorOf(file.check(document));
}

TEST(DocumentFile, AProblemNamesItsLineAndPathInYamlAndJson) {
  const std::string problem = ": a.b[1].c is \"x\", not a whole number from 0 to 9.";
  EXPECT_EQ(ProblemInside("x: |\n  1\n  2\n---\n# note\na:\n  b:\n  - c: 1\n  - d: []\n    c: x\n"),
            "f:10" + problem);
  EXPECT_EQ(ProblemInside("{\"x\": \"\\\"{\"}\n{\"a\": {\"b\": [\n{},\n{\"c\":\n\"x\"}]}}"),
            "f:5" + problem);
  EXPECT_EQ(ProblemInside("m: &m\n  k: 1\na:\n  <<:\n    - *m\n  b: [*m,\n    {c: x}]"),
            "f:7" + problem);
}

TEST(DocumentFile, AValueOfTheWrongTypeIsNotTakenForEmpty) {
  EXPECT_EQ(ProblemInside("a: {b: [1, 2]}"), "f:1: a.b[1] should be a map of keys and values.");
}

TEST(DocumentFile, AMapsOwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  const DocumentFile file = ValueOf(
      DocumentFile::parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}", "f"));
  const Json merged = file.documents().front()["c"];
  EXPECT_EQ(merged["x"].text() + merged["y"].text() + merged["z"].text(), "312");
}

TEST(DocumentFile, SyntaxErrorsNameTheirLine) {
  EXPECT_EQ(Refusal("a: 1\nb: 'x\n"),
            "f:3: cannot read this YAML: found unexpected end of stream.");
  EXPECT_EQ(Refusal("{\"a\": 1,\n\"b\": [1,\n2"),
            "f:3: cannot read this JSON: unexpected end of input; expected ']'.");
  EXPECT_EQ(Refusal("a: *b"), "f:1: cannot read this YAML: no anchor is named \"b\".");
  EXPECT_EQ(Refusal("a: 1\nb: 2\na: 3"),
            "f:3: a is given twice. If two objects run together, put --- between.");
}

TEST(DocumentFile, NestingAndAliasesHaveLimits) {
  EXPECT_EQ(Refusal(std::string(100'000, '[')),
            "f:1: cannot read this JSON: nested more than 128 levels deep.");
  EXPECT_EQ(Refusal("a: " + std::string(100'000, '[')),
            "f:1: cannot read this YAML: nested more than 128 levels deep.");
  std::string bomb = "a0: &a0 " + std::string(1000, 'x') + '\n';
  for (int i = 1; i < 30; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_EQ(Refusal(bomb), "f:9: cannot read this YAML: aliases expand to more than 64 MiB.");
}

TEST(Quantity, ReadsEveryFormExactlyAndRoundsUp) {
  const std::vector<std::pair<std::string, std::int64_t>> bytes = {{"128974848", 128974848},
                                                                   {"129e6", 129000000},
                                                                   {"129M", 129000000},
                                                                   {"123Mi", 128974848},
                                                                   {"128974848000m", 128974848},
                                                                   {"1.5Gi", 1610612736},
                                                                   {"+.5Ki", 512},
                                                                   {"1m", 1},
                                                                   {"1E3", 1000},
                                                                   {"0e999999999999999999", 0},
                                                                   {"1e-999999999999999999", 1},
                                                                   {"1.000000000000000000001", 2}};
  for (const auto& [text, value] : bytes) {
    EXPECT_EQ(ValueOf(parse_quantity(text, 0, 1LL << 56)), value) << text;
  }
  EXPECT_EQ(ValueOf(parse_quantity("0.1", 3, 1000)), 100);
}

TEST(Quantity, RefusesWhatKubernetesRefusesAndWhatWouldOverflow) {
  for (const char* text : {"", "Gi", "16GB", "1 Gi", "1K", "0x10", "1e", "nan"}) {
    EXPECT_EQ(ErrorOf(parse_quantity(text, 0, 100)), "not a quantity such as 2, 500m or 16Gi.")
        << text;
  }
  EXPECT_EQ(ErrorOf(parse_quantity("-1", 0, 100)), "but it cannot be negative.");
  for (const char* text : {"100.5", "16Ei", "1e400", "18446744073709551617"}) {
    EXPECT_EQ(ErrorOf(parse_quantity(text, 0, 100)), "but the limit is 100.") << text;
  }
}

}  // namespace
}  // namespace kerf::test
