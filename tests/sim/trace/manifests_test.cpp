#include "sim/trace/manifests.h"

#include <gtest/gtest.h>

#include "support/results.h"

namespace kerf::test {
namespace {

std::string PodNamed(const std::string& metadata, const std::string& rest = "") {
  return R"({"kind": "Pod", "metadata": {)" + metadata + R"(}, "spec": {"containers": [{}]})" +
         rest + "}";
}

std::string NamesIn(const std::string& text, InputExtras& extras) {
  const auto pods = parse_pod_manifests("f", text, extras);
  if (!pods) return ErrorOf(pods);
  std::string names;
  for (const Pod& pod : *pods) names += pod.name + ' ';
  return names;
}

std::string NamesIn(const std::string& text) {
  InputExtras extras;
  return NamesIn(text, extras);
}

TEST(Manifests, PodsAreFoundInListsAndStreams) {
  const std::string a = PodNamed(R"("name": "a")");
  const std::string b = PodNamed(R"("name": "b")");
  EXPECT_EQ(NamesIn(R"({"kind": "List", "items": [)" + a + ',' + b + "]}"), "a b ");
  EXPECT_EQ(NamesIn(a + '\n' + b), "a b ");
  EXPECT_EQ(NamesIn('[' + a + ',' + b + ",]"), "a b ");
  EXPECT_EQ(NamesIn("---\n" + a + "\n---\n---\n" + b + "\n...\n"), "a b ");
  EXPECT_EQ(NamesIn("kind: PodList\nitems: [{metadata: {name: a}, spec: {containers: [{}]}}]"),
            "a ");
}

TEST(Manifests, ANameMayRecurOnlyInAnotherNamespace) {
  const std::string a = PodNamed(R"("name": "a")") + '\n';
  EXPECT_EQ(NamesIn(a + PodNamed(R"("name": "a", "namespace": "x")")), "default/a x/a ");
  EXPECT_EQ(NamesIn(a + a), "f:2: Pod \"a\": metadata.name is a duplicate: line 1 has it too.");
}

TEST(Manifests, WhatIsLeftOutIsWarnedOf) {
  InputExtras extras;
  EXPECT_EQ(NamesIn(PodNamed(R"("name": "a")") +
                        PodNamed(R"("name": "b")", R"(, "status": {"phase": "Succeeded"})") +
                        R"({"kind": "Deployment"} {"kind": "Node"})",
                    extras),
            "a ");
  EXPECT_EQ(extras.warnings,
            (Warnings{"f: left out 1 object of kind \"Deployment\", which Kerf does not read.",
                      "f: left out 1 finished pod."}));
}

TEST(Manifests, AMistypedKindIsNotPassedOver) {
  for (const std::string kind : {"pod", "POD", "Pod."}) {
    EXPECT_EQ(NamesIn("kind: " + kind),
              "f:1: kind is \"" + kind + "\", not a kind such as Pod or Node.");
  }
}

TEST(Manifests, AnObjectThatIsCutOffIsRefused) {
  InputExtras extras;
  EXPECT_EQ(NamesIn("kind: Pod\nmetadata:\n  name: a\nspec:\n  priority: 0\n"),
            "f:5: Pod \"a\": spec.containers is missing or empty. Is the file cut off?");
  EXPECT_EQ(NamesIn("apiVersion: v1\nitems: []\n"),
            "f:1: kind is missing. Is this a Kubernetes manifest, and all of it?");
  EXPECT_EQ(ErrorOf(parse_node_manifests(
                "f", "kind: Node\nmetadata: {name: a}\nstatus: {addresses: []}", extras)),
            "f:3: Node \"a\": status.allocatable is missing. Is the file cut off?");
}

}  // namespace
}  // namespace kerf::test
