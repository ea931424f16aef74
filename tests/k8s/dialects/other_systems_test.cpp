#include <gmock/gmock.h>

#include "k8s/fields/timestamp.h"
#include "k8s/objects/pod_codec.h"
#include "k8s/objects/queue_codec.h"
#include "scheduler/defrag/movability.h"
#include "support/decoding.h"
#include "support/scheduler/manifest_cluster.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

TEST(OtherSystems, HamisPriorityTakesNothingOfANode) {
  TeamCluster cluster({GpuNode("a", 1)});
  cluster.apply(P("p").asking("nvidia.com/gpu: 1, nvidia.com/priority: 1"));
  EXPECT_EQ(cluster.running("p"), 1) << cluster.state("p");
}

TEST(OtherSystems, AnElasticQuotaHoldsForWhatKerfCanCount) {
  const std::string quota =
      "apiVersion: scheduling.sigs.k8s.io/v1alpha1\nkind: ElasticQuota\nmetadata: {name: lab}\n"
      "spec: {min: {koordinator.sh/gpu-memory: 8Gi}, max: {nvidia.com/gpu: 2, nvidia.com/gpumem: "
      "9, "
      "cpu: '1844674407370955161', memory: '1844674407370955161', koordinator.sh/gpu-memory: 8Gi}}";
  EXPECT_THAT(Decode(decode_elastic_quota, quota).value.limit,
              testing::ElementsAre(testing::Pair(QuotaKey{QuotaKey::Kind::kGpu}, 2000)));
  EXPECT_THAT(Decode(elastic_quota_warning, quota).value,
              testing::HasSubstr("count koordinator.sh/gpu-memory or nvidia.com/gpumem,"));
  TeamCluster cluster({GpuNode("a", 4), quota});
  cluster.apply(P("p").times(3));
  EXPECT_EQ(cluster.running("p"), 2);
  EXPECT_EQ(cluster.reason("p-2"), Reason::kQueueAtLimit);
}

TEST(OtherSystems, OnlyTheSizeOfAnElasticQuotasAmountIsForgiven) {
  EXPECT_THAT(Decode(decode_elastic_quota, "spec: {max: {cpu: plenty}}").value.problem,
              testing::HasSubstr("not a quantity"));
  EXPECT_THAT(Decode(decode_queue, "spec: {limit: {cpu: 9E}}").value.problem,
              testing::HasSubstr("the limit is"));
}

// Returns why a ReplicaSet's pod cannot be moved so many seconds after it started, if it cannot.
std::optional<ImmovableReason> WhyImmovableAfter(int seconds, const std::string& annotation,
                                                 bool has_started = true) {
  TeamCluster cluster({GpuNode("a", 1)});
  const PodYaml pod = P("p").owned_by("ReplicaSet", "web").note(annotation).with("nodeName: a");
  const std::string start = "\nstatus: {startTime: '" + format_timestamp(Millis()) + "'}";
  cluster.apply({pod.yaml() + (has_started ? start : "")});
  cluster.wait(seconds);
  const PlanningContext& planning = cluster.engine().planning();
  const NodeId node = *planning.ledger().find_node("a");
  return why_immovable(planning, {}, node,
                       *planning.ledger().find_booking(node, cluster.id_of("p")));
}

TEST(OtherSystems, AnAutoscalersAnnotationsKeepAPodInPlace) {
  const std::string for_two_minutes = "karpenter.sh/do-not-disrupt: 2m";
  EXPECT_EQ(WhyImmovableAfter(119, for_two_minutes), ImmovableReason::kForbidden);
  EXPECT_EQ(WhyImmovableAfter(120, for_two_minutes), std::nullopt);
  EXPECT_EQ(WhyImmovableAfter(120, for_two_minutes, false), ImmovableReason::kForbidden);
  EXPECT_EQ(WhyImmovableAfter(1, for_two_minutes + ", kerf.dev/movable: 'true'"), std::nullopt);
  EXPECT_EQ(WhyImmovableAfter(1, "karpenter.sh/do-not-disrupt: later"), std::nullopt);
  EXPECT_EQ(WhyImmovableAfter(120, "karpenter.sh/do-not-disrupt: 'true'"),
            ImmovableReason::kForbidden);
  EXPECT_EQ(WhyImmovableAfter(120, "cluster-autoscaler.kubernetes.io/safe-to-evict: on-completion"),
            ImmovableReason::kForbidden);
}

}  // namespace
}  // namespace kerf::test
