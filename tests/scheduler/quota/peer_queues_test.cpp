#include <gmock/gmock.h>

#include "k8s/json/document_file.h"
#include "k8s/objects/object_kinds.h"
#include "support/results.h"
#include "support/scheduler/workload_yaml.h"

// Other systems' queues, and the marks against preemption.

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string AKaiQueue(const std::string& name, const std::string& gpu,
                      const std::string& more = "") {
  return AnOwner("scheduling.run.ai/v2", "Queue", name,
                 "resources: {gpu: {" + gpu + "}, cpu: {quota: -1, limit: -1}}, " + more);
}

std::string AVolcanoQueue(const std::string& name, const std::string& spec) {
  return AnOwner("scheduling.volcano.sh/v1beta1", "Queue", name, spec);
}

std::string WarningAbout(const std::string& manifest) {
  const DocumentFile file = ValueOf(DocumentFile::parse(manifest, "test"));
  const Json json = file.documents().front();
  return find_object_kind(json["kind"].text(), json["apiVersion"].text())->warning(json);
}

TEST(PeerQueues, KaisLimitsHoldAndAnUnsetOneIsZero) {
  TeamCluster cluster({GpuNode("a", 4), AKaiQueue("science", "quota: -1, limit: -1"),
                       AKaiQueue("botany", "quota: 0.5, limit: 1.5", "parentQueue: science"),
                       AKaiQueue("closed", "quota: 1")});
  cluster.apply(P("b").share(500).label("kai.scheduler/queue: botany").times(4));
  cluster.apply(P("c").label("kai.scheduler/queue: closed"));
  EXPECT_EQ(cluster.running("b"), 3);
  EXPECT_EQ(cluster.reason("c"), Reason::kQueueAtLimit);
  EXPECT_EQ(GpusIn(cluster.queue("kai.scheduler/science").guarantee), 0.5);
}

TEST(PeerQueues, VolcanoLendsWhatAQueueDeservesButNotWhatItIsGuaranteed) {
  TeamCluster cluster({GpuNode("a", 4), AVolcanoQueue("root", "capability: {nvidia.com/gpu: 0}"),
                       AVolcanoQueue("lends", "parent: root, deserved: {nvidia.com/gpu: 2}"),
                       AVolcanoQueue("keeps", "guarantee: {resource: {nvidia.com/gpu: 1}}"),
                       AVolcanoQueue("default", "capability: {nvidia.com/gpu: 0}")});
  cluster.apply(P("unqueued").times(4));
  EXPECT_EQ(cluster.running("unqueued"), 3);
  cluster.apply(P("owner").label("volcano.sh/queue-name: lends"));
  EXPECT_EQ(cluster.evicted().size(), 1U);
}

TEST(PeerQueues, APodGroupsQueueAndPriorityClassHoldForItsPods) {
  const auto group = [](const std::string& name, const std::string& more) {
    return AnOwner("scheduling.volcano.sh/v1beta1", "PodGroup", name, "queue: q, " + more);
  };
  const auto member = [](const std::string& name) {
    return P(name).note("scheduling.k8s.io/group-name: " + name);
  };
  TeamCluster cluster(
      {GpuNode("a", 2), AQueue("q", "limit: {nvidia.com/gpu: 1}"), group("x", ""),
       group("y", "priorityClassName: urgent"),
       group("z", "priorityClassName: system-node-critical"),
       "{kind: PriorityClass, metadata: {name: system-node-critical}, value: 2000001000}"});
  cluster.apply(member("x").times(2));
  cluster.apply({member("y").yaml(), member("z").yaml()});
  EXPECT_EQ(cluster.running("x"), 1);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.apply({"{kind: PriorityClass, metadata: {name: urgent}, value: 1000}"});
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("y"), 1);
}

TEST(PeerQueues, WhatKerfCannotHonourIsNamed) {
  EXPECT_EQ(
      WarningAbout(AKaiQueue("q", "quota: 1, limit: -1, overQuotaWeight: 2", "priority: 100")), "");
  EXPECT_THAT(WarningAbout(AKaiQueue("q", "quota: 1, limit: 2", "priority: 200")),
              HasSubstr("priority"));
  EXPECT_THAT(WarningAbout(AKaiQueue("q", "overQuotaWeight: 0")), HasSubstr("overQuotaWeight"));
  EXPECT_THAT(WarningAbout(AVolcanoQueue("q", "reclaimable: false")), HasSubstr("reclaimable"));
  EXPECT_THAT(WarningAbout(AnOwner("scheduling.run.ai/v2alpha2", "PodGroup", "g",
                                   "stalenessGracePeriod: 1m")),
              HasSubstr("stalenessGracePeriod"));
}

TEST(PreemptionMarks, EachSystemsMarkProtectsAPodFromAHigherPriority) {
  for (const PodYaml& marked :
       {P("marked").label("kerf.dev/preemptible: 'false'"),
        P("marked").label("quota.scheduling.koordinator.sh/preemptible: 'false'"),
        P("marked").label("scheduling.koordinator.sh/disable-preemptible: 'true'"),
        P("marked").label("kai.scheduler/preemptibility: non-preemptible"),
        P("marked").label("kai.scheduler/queue: other").priority(100),
        P("marked").note("volcano.sh/preemptable: 'false'")}) {
    TeamCluster cluster({GpuNode("a", 2), AQueue("default", "guarantee: {nvidia.com/gpu: 2}"),
                         marked.yaml(), P("sweep").priority(500).yaml()});
    cluster.apply(P("urgent").priority(1000).times(2));
    EXPECT_THAT(cluster.evicted(), ElementsAre("sweep")) << marked.yaml();
  }
}

TEST(PreemptionMarks, MarkedPodsMustFitInTheGuaranteeTogetherAndAreNeverReclaimed) {
  TeamCluster cluster({GpuNode("a", 3), AQueue("ours", "guarantee: {nvidia.com/gpu: 1}"),
                       AQueue("theirs", "guarantee: {nvidia.com/gpu: 2}")});
  cluster.apply(P("borrower").in("ours").priority(9).times(2));
  cluster.apply(P("marked").in("ours").label("kerf.dev/preemptible: 'false'").times(2));
  cluster.apply(P("homeless").label("kerf.dev/preemptible: 'false'"));
  EXPECT_EQ(cluster.running("marked"), 1);
  EXPECT_THAT(cluster.state("marked-1"), HasSubstr("must fit in the guarantee"));
  EXPECT_THAT(cluster.state("homeless"), HasSubstr("only a queue with a guarantee"));
  cluster.apply(P("owner").in("theirs").times(2));
  EXPECT_THAT(cluster.evicted(), ElementsAre("borrower-0", "borrower-1"));
  cluster.end_the_evicted();
  cluster.end("marked-0");
  EXPECT_EQ(cluster.running("marked"), 1);
}

TEST(QueueAnswers, ALimitOnOneModelIsNotReportedAsNeverFitting) {
  TeamCluster cluster({GpuNode("big", 4, "", "A10"), GpuNode("small", 1),
                       AQueue("q", "limit: {nvidia.com/gpu-a10: 2}")});
  cluster.apply(P("p").in("q").gpus(2).times(2));
  EXPECT_THAT(cluster.state("p-1"), HasSubstr("would exceed its limit"));
  cluster.end("p-0");
  EXPECT_EQ(cluster.running("p"), 1);
}

TEST(QueueAnswers, WhatAQueueCannotHaveOfOneModelIsNoShareOfTheOthers) {
  TeamCluster cluster({GpuNode("a", 2, "", "A10"), GpuNode("t", 6),
                       AQueue("picky", "limit: {nvidia.com/gpu-a10: 8}"), AQueue("easy", "")});
  cluster.apply(P("picky").in("picky").note("kerf.dev/gpu-models: A10").times(8));
  cluster.apply(P("easy").in("easy").times(8));
  EXPECT_EQ(GpusIn(cluster.queue("picky").fair_share), 2);
  EXPECT_EQ(GpusIn(cluster.queue("easy").fair_share), 6);
}

TEST(QueueAnswers, AMinimumRunTimeThatBlocksAReclaimIsNamed) {
  TeamCluster cluster({GpuNode("a", 1), AQueue("ours", "guarantee: {nvidia.com/gpu: 1}"),
                       AQueue("theirs", "minRunTime: 10m"), P("borrower").in("theirs").yaml()});
  cluster.apply(P("owner").in("ours"));
  EXPECT_THAT(cluster.state("owner"), HasSubstr("minRunTime of 600 s"));
  cluster.apply(P("guest"));
  EXPECT_THAT(cluster.state("guest"), testing::Not(HasSubstr("minRunTime")));
}

TEST(QueueAnswers, AMisspeltResourceIsNamed) {
  TeamCluster cluster({GpuNode("a", 1), AQueue("typo", "limit: {nvidia.com/gpus: 1}"),
                       AQueue("fine", "limit: {nvidia.com/gpu-t4: 1, example.com/nic: 1}")});
  EXPECT_THAT(cluster.queue("typo").warning, HasSubstr("\"nvidia.com/gpus\", which no node has"));
  EXPECT_EQ(cluster.queue("fine").warning, "");
}

TEST(QueueAnswers, FragmentsOnNodesThatAPodDoesNotSelectAreNotItsReason) {
  TeamCluster cluster({GpuNode("a", 2, "pool: x"), GpuNode("b", 1), GpuNode("c", 1),
                       P("holder").gpus(2).yaml(), P("anywhere").gpus(2).yaml(),
                       P("picky").gpus(2).with("nodeSelector: {pool: x}").yaml()});
  EXPECT_EQ(cluster.reason("anywhere"), Reason::kGpuFragmented);
  EXPECT_THAT(cluster.state("picky"), HasSubstr("its nodeSelector"));
}

}  // namespace
}  // namespace kerf::test
