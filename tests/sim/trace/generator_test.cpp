#include "sim/trace/generator.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/random.h"
#include "sim/trace/manifests.h"
#include "sim/trace/openb.h"
#include "sim/trace/writers.h"
#include "support/results.h"
#include "support/scheduler/reference_node.h"

namespace kerf::test {
namespace {

TEST(Generator, EveryPodFitsSomeNodeOfAClusterOfAnySize) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    const std::vector<Node> nodes = generate_nodes(1 + (seed % 10), seed);
    for (const Pod& pod : generate_pods(nodes, 200, seed)) {
      const auto fits = [&pod](const Node& node) { return ReferenceNode(node).fits(pod.request); };
      ASSERT_TRUE(std::ranges::any_of(nodes, fits)) << "seed " << seed << ", " << pod.name;
    }
  }
}

TEST(Generator, ByDefaultThePodsAskForTheWholeCluster) {
  const std::vector<Node> nodes = generate_nodes(100, 3);
  MilliGpu excess;
  for (const Pod& pod : generate_pods(nodes, std::nullopt, 3)) excess += pod.request.gpu.total();
  for (const Node& node : nodes) excess -= gpu_capacity(node);
  EXPECT_GE(excess.count(), 0);
  EXPECT_LT(excess.count(), 8000);
}

TEST(Generator, WhatItWritesReadsBackInBothFormats) {
  const std::vector<Node> nodes = generate_nodes(100, 2);
  const std::vector<Pod> pods = generate_pods(nodes, 300, 2);
  InputExtras extras;
  EXPECT_TRUE(ValueOf(parse_openb_pods("f", pods_as_csv(pods), extras.warnings)) == pods);
  EXPECT_EQ(pods_as_csv(ValueOf(parse_pod_manifests("f", pods_as_yaml(pods), extras))),
            pods_as_csv(pods));
  const std::string csv = nodes_as_csv(nodes);
  EXPECT_EQ(nodes_as_csv(ValueOf(parse_openb_nodes("f", csv))), csv);
  EXPECT_EQ(nodes_as_csv(ValueOf(parse_node_manifests("f", nodes_as_yaml(nodes), extras))), csv);
}

std::string Damaged(std::string text, Random& random) {
  constexpr std::string_view kTroublemakers = "\"',;:{}[]&*<-.e9|\\\n\t #\xff";
  for (std::size_t left = 1 + random.below(4); left > 0; --left) {
    const std::size_t at = random.below(text.size());
    const std::size_t kind = random.below(8);
    if (kind == 0) text.resize(at + 1);
    if (kind == 1) text.insert(at, text.substr(random.below(text.size()), 40));
    if (kind > 1) text[at] = kTroublemakers[random.below(kTroublemakers.size())];
  }
  return text;
}

TEST(Readers, ADamagedFileIsReadOrRefusedWithALineAndNeverCrashes) {
  const std::vector<Node> nodes = generate_nodes(2, 1);
  const std::vector<Pod> pods = generate_pods(nodes, 3, 1);
  const std::vector<std::string> files = {
      nodes_as_csv(nodes), pods_as_csv(pods), nodes_as_yaml(nodes), pods_as_yaml(pods),
      R"({"kind":"PodList","items":[{"metadata":{"name":"a"},"spec":{"priority":1,"containers":[{}]}}]})"};
  Random random(1, Random::Stream::kArrivals);
  InputExtras extras;
  for (std::size_t i = 0; i < 10'000; ++i) {
    const std::size_t form = i % files.size();
    const std::string text = ValueOf(decode_text(Damaged(files[form], random), "f"));
    const std::string error = form == 0   ? ErrorOf(parse_openb_nodes("f", text))
                              : form == 1 ? ErrorOf(parse_openb_pods("f", text, extras.warnings))
                              : form == 2 ? ErrorOf(parse_node_manifests("f", text, extras))
                                          : ErrorOf(parse_pod_manifests("f", text, extras));
    ASSERT_TRUE(error == "(accepted)" ||
                (error.starts_with("f:") && error[2] >= '1' && error[2] <= '9'))
        << error;
  }
}

}  // namespace
}  // namespace kerf::test
