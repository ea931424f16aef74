#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> Joined(std::initializer_list<std::vector<std::string>> lists) {
  std::vector<std::string> all;
  for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

void ExpectTheWorkedExample(const std::vector<std::string>& queues, const std::string& prefix) {
  TeamCluster cluster(
      Joined({{GpuNode("m", 50), GpuNode("n", 50)},
              queues,
              P("b").of_namespace("b").asking("nvidia.com/gpu: 1, cpu: 1").times(80),
              P("c").of_namespace("c").times(40),
              P("a").of_namespace("a").times(5)}));
  for (const auto& [name, gpus] : {std::pair<std::string, int>("a", 5), {"b", 63}, {"c", 32}}) {
    EXPECT_EQ(cluster.running(name), gpus);
    EXPECT_EQ(
        GpusIn(cluster.queue(prefix.empty() ? name : fmt::format("{0}/{0}", name)).fair_share),
        gpus);
  }
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Queues, GetTheirGuaranteesAndTheRestByWeight) {
  ExpectTheWorkedExample({AQueue("a", "guarantee: {nvidia.com/gpu: 20}"),
                          AQueue("b", "guarantee: {nvidia.com/gpu: 30}, weight: 3"),
                          AQueue("c", "guarantee: {nvidia.com/gpu: 10}, weight: 2")},
                         "");
}

TEST(Queues, MayBeKoordinatorsElasticQuotas) {
  const auto quota = [](const char* name, int least, int weight) {
    return fmt::format(
        "apiVersion: scheduling.sigs.k8s.io/v1alpha1\nkind: ElasticQuota\nmetadata: {{name: {0}, "
        "namespace: {0}, "
        "annotations: {{quota.scheduling.koordinator.sh/shared-weight: "
        "'{{\"nvidia.com/gpu\":{2}}}'}}}}\n"
        "spec: {{min: {{nvidia.com/gpu: {1}}}, max: {{nvidia.com/gpu: 100}}}}",
        name, least, weight);
  };
  ExpectTheWorkedExample({quota("a", 20, 1), quota("b", 30, 3), quota("c", 10, 2)}, "namespace");
}

TEST(Queues, AtTheirLimitWaitWithThatReasonAndGoOnWhenAPodEndsOrTheLimitRises) {
  TeamCluster cluster({GpuNode("a", 8), AQueue("q", "limit: {nvidia.com/gpu: 2}")});
  cluster.apply(P("p").in("q").times(5));
  EXPECT_EQ(cluster.running("p"), 2);
  EXPECT_EQ(cluster.reason("p-2"), Reason::kQueueAtLimit);
  EXPECT_THAT(cluster.state("p-2"), HasSubstr("The queue \"q\" would exceed its limit of 2 GPUs."));
  cluster.end("p-0");
  EXPECT_EQ(cluster.running("p-2"), 1);
  EXPECT_EQ(cluster.running("p"), 2);
  cluster.apply({AQueue("q", "limit: {nvidia.com/gpu: 3}")});
  EXPECT_EQ(cluster.running("p"), 3);
}

TEST(Queues, GiveTheLimitAsTheReasonEvenInAFullCluster) {
  TeamCluster cluster({GpuNode("a", 2), AQueue("q", "limit: {nvidia.com/gpu: 2}")});
  cluster.apply(P("p").in("q").times(3));
  cluster.apply(P("g").in("q").gang("g", 2).times(2));
  EXPECT_EQ(cluster.reason("p-2"), Reason::kQueueAtLimit);
  EXPECT_EQ(cluster.reason("g-1"), Reason::kQueueAtLimit);
}

TEST(Queues, LimitAnyResource) {
  for (const char* limit :
       {"cpu: 2500m", "memory: 5Gi", "pods: 2", "example.com/nic: 2", "kerf.dev/gpu-milli: 500"}) {
    TeamCluster cluster({GpuNode("a", 8), AQueue("q", fmt::format("limit: {{{}}}", limit))});
    cluster.apply(P("p")
                      .in("q")
                      .asking("cpu: 1, memory: 2Gi, example.com/nic: 1, kerf.dev/gpu-milli: 250")
                      .times(3));
    EXPECT_EQ(cluster.running("p"), 2) << limit;
  }
}

TEST(Queues, ChargeAShareForItsMemoryIfThatIsTheLargerPart) {
  TeamCluster cluster({GpuNode("a", 8), AQueue("q", "limit: {nvidia.com/gpu: 1}")});
  cluster.apply(P("p").in("q").asking("kerf.dev/gpu-milli: 1, kerf.dev/gpu-memory: 8000").times(3));
  EXPECT_EQ(cluster.running("p"), 2);
}

TEST(Queues, ChargeAModelHoweverItWasAskedForAndSteerToOthers) {
  TeamCluster cluster({GpuNode("a", 6, "", "NVIDIA A100-SXM4-40GB|NVIDIA A100-SXM4-40GB|Tesla T4"),
                       AQueue("q", "limit: {nvidia.com/gpu-a100: 1}")});
  cluster.apply(P("p").in("q").times(4));
  EXPECT_THAT((std::set{cluster.state("p-0"), cluster.state("p-1"), cluster.state("p-2")}),
              ElementsAre("a:0", "a:2", "a:5"));
  EXPECT_EQ(cluster.running("p"), 3);
  cluster.apply(P("named").in("q").note("kerf.dev/gpu-models: A100"));
  EXPECT_THAT(cluster.state("named"), HasSubstr("limit of 1 GPU of model \"a100\""));
  cluster.end("p-0");
  EXPECT_EQ(cluster.state("p-3"), "a:0");
}

TEST(Queues, ShareTheLimitOfTheirParent) {
  TeamCluster cluster({GpuNode("a", 8), AQueue("top", "limit: {nvidia.com/gpu: 4}"),
                       AQueue("x", "parent: top"),
                       AQueue("y", "parent: top, guarantee: {nvidia.com/gpu: 1}")});
  cluster.apply(P("x").in("x").times(5));
  EXPECT_THAT(cluster.state("x-4"), HasSubstr("\"top\""));
  cluster.apply(P("y").in("y").times(2));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("x"), 3);
  EXPECT_EQ(cluster.running("y"), 1);
  EXPECT_EQ(GpusIn(cluster.queue("top").used), 4);
  cluster.apply(P("direct").in("top"));
  EXPECT_THAT(cluster.state("direct"), HasSubstr("has queues under it"));
}

TEST(Queues, ThatDoNotLendKeepTheirGuaranteeIdle) {
  TeamCluster cluster(
      {GpuNode("a", 8), AQueue("keeps", "guarantee: {nvidia.com/gpu: 3}, lend: false")});
  cluster.apply(P("other").times(8));
  EXPECT_EQ(cluster.running("other"), 5);
  EXPECT_EQ(cluster.reason("other-5"), Reason::kGuaranteedToOthers);
  cluster.apply(P("own").in("keeps").times(3));
  EXPECT_EQ(cluster.running("own"), 3);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.end("own");
  EXPECT_EQ(cluster.running("other"), 5);
  cluster.apply({GpuNode("b", 1)});
  EXPECT_EQ(cluster.running("other"), 6);
}

TEST(Queues, WhoseGuaranteesPassTheClusterAreScaledInProportionAndSaySo) {
  TeamCluster cluster({GpuNode("a", 8), AQueue("x", "guarantee: {nvidia.com/gpu: 12}"),
                       AQueue("y", "guarantee: {nvidia.com/gpu: 4}")});
  cluster.apply(P("y").in("y").times(8));
  cluster.apply(P("x").in("x").times(12));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("x"), 6);
  EXPECT_EQ(cluster.running("y"), 2);
  EXPECT_TRUE(cluster.queue("y").scaled);
  EXPECT_EQ(GpusIn(cluster.queue("x").guarantee), 6);
  cluster.apply({GpuNode("b", 8)});
  EXPECT_FALSE(cluster.queue("y").scaled);
}

TEST(Queues, ReportWhatIsUsedBorrowedAndWaiting) {
  TeamCluster cluster({GpuNode("a", 4), AQueue("q", "guarantee: {nvidia.com/gpu: 1}")});
  cluster.apply(P("p").in("q").share(750).times(6));
  const QueueReport report = cluster.queue("q");
  EXPECT_EQ(GpusIn(report.used), 3);
  EXPECT_EQ(GpusIn(report.borrowed), 2);
  EXPECT_EQ(GpusIn(report.waiting), 1.5);
  EXPECT_EQ(std::pair(report.running_pods, report.waiting_pods), std::pair(4L, 2L));
}

TEST(Queues, StillCountPodsWhoseNodeIsNotKnown) {
  TeamCluster cluster(
      {GpuNode("a", 2), GpuNode("b", 2), AQueue("q", "limit: {nvidia.com/gpu: 2}")});
  cluster.apply(P("p").in("q").gpus(2).times(2));
  cluster.tell(event::NodeRemoved{"a"});
  EXPECT_EQ(cluster.running("p-1"), 0);
  cluster.end("p-0");
  EXPECT_EQ(cluster.running("p-1"), 1);
}

TEST(Queues, ThatHaveBorrowedLatelyGoLater) {
  for (const int half_life_hours : {1, 0}) {
    TeamCluster cluster({GpuNode("n", 1), AQueue("a", ""), AQueue("b", "")},
                        {.policy = "best-fit",
                         .keep_room_after = std::nullopt,
                         .use_half_life = Millis(3'600'000) * half_life_hours});
    cluster.apply(P("a").in("a").times(2));
    cluster.apply(P("b").in("b"));
    cluster.wait(3600);
    if (half_life_hours > 0) {
      EXPECT_NEAR(static_cast<double>(cluster.engine().recent_use().at("a")), 0.5e9, 1e6);
    }
    cluster.end("a-0");
    EXPECT_EQ(cluster.running("b"), half_life_hours);
  }
}

TEST(Queues, AreOpenToTheNamespacesThatTheAdministratorChooses) {
  TeamCluster cluster(
      {GpuNode("n", 8),
       AQueue("top",
              "namespaceSelector: {matchExpressions: [{key: banned, operator: DoesNotExist}]}"),
       AQueue(
           "q",
           "parent: top, namespaces: [listed, bad], namespaceSelector: {matchLabels: {team: ml}}"),
       "kind: Namespace\nmetadata: {name: bad, labels: {banned: 'yes'}}"});
  for (const char* name : {"listed", "late", "bad"}) {
    cluster.apply(P(name).of_namespace(name).in("q"));
  }
  EXPECT_EQ(cluster.running("listed"), 1);
  EXPECT_THAT(cluster.state("late"), HasSubstr("not open to the namespace \"late\""));
  cluster.apply({"kind: Namespace\nmetadata: {name: late, labels: {team: ml}}"});
  EXPECT_EQ(cluster.running("late"), 1);
  EXPECT_EQ(cluster.reason("bad"), Reason::kNoQueue);
}

TEST(Queues, GetThePodsOfTheirNamespacesByDefault) {
  TeamCluster cluster(
      {GpuNode("n", 8), AQueue("namesake", ""), AQueue("lister", "namespaces: [listed]"),
       AQueue("chosen", ""),
       "kind: Namespace\nmetadata: {name: labelled, labels: {kerf.dev/queue: chosen}}"});
  for (const char* name : {"namesake", "listed", "labelled", "other"}) {
    cluster.apply(P(name).of_namespace(name));
  }
  cluster.apply(P("hinted").of_namespace("listed").label("kai.scheduler/queue: chosen"));
  cluster.apply(P("misled").of_namespace("listed").label("kai.scheduler/queue: absent"));
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 2);
  EXPECT_EQ(cluster.queue("namesake").running_pods, 1);
  EXPECT_EQ(cluster.queue("lister").running_pods, 2);
  EXPECT_EQ(cluster.queue("chosen").running_pods, 2);
}

TEST(Queues, AnInvalidOneNamesTheCauseAndHarmsNoOther) {
  const std::vector<std::tuple<std::string, std::string, std::string>> faulty = {
      {"orphan", "parent: gone, guarantee: {nvidia.com/gpu: 100}", "There is no queue \"gone\""},
      {"egg", "parent: hen", "cycle"},
      {"hen", "parent: egg", "cycle"},
      {"upside", "guarantee: {cpu: 2}, limit: {cpu: 1}",
       "guarantee of 2 cores is above its limit of 1 core"},
      {"below", "parent: upside", "ancestor \"upside\" is invalid"},
      {"typo", "limit: {gpu: 1}", "spec.limit.gpu is not a resource"},
      {"words", "limit: {cpu: many}", "spec.limit.cpu is \"many\""},
      {"key", "limits: {cpu: 1}", "limits"}};
  TeamCluster cluster({GpuNode("n", 4), AQueue("good", "guarantee: {nvidia.com/gpu: 4}")});
  for (const auto& [name, spec, words] : faulty) cluster.apply({AQueue(name, spec)});
  for (const auto& [name, spec, words] : faulty) {
    cluster.apply(P(name).in(name));
    EXPECT_THAT(cluster.queue(name).problem, HasSubstr(words));
    EXPECT_THAT(cluster.state(name), HasSubstr(words));
  }
  cluster.apply(P("p").in("good").times(3));
  EXPECT_EQ(cluster.running("p"), 3);
  EXPECT_FALSE(cluster.queue("good").scaled);
  cluster.apply({AQueue("gone", "")});
  EXPECT_EQ(cluster.running("orphan"), 1);
}

}  // namespace
}  // namespace kerf::test
