#include <numeric>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

// These tests read the engine's own count of its work. bench/ measures the time.

namespace kerf::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Le;

constexpr std::uint64_t kWorkPerPhase = 1000;
constexpr const char* kPort80 =
    "initContainers: [{name: i, restartPolicy: Always, ports: [{hostPort: 80}]}]";

std::vector<std::string> Hosts(int count, int gpus) {
  std::vector<std::string> nodes;
  nodes.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    nodes.push_back(
        GpuNode(fmt::format("n{}", i), gpus, fmt::format("host: n{}, rack: r{}", i, i / 4)));
  }
  return nodes;
}

EngineOptions LiveOptions() {
  return {.policy = "best-fit", .count_nodes = true, .keep_room_after = std::nullopt};
}

// Gives every node a pod that could be evicted. All but the last also get one that cannot, with the
// host port 80.
void HoldPorts(TeamCluster& cluster, int nodes) {
  cluster.apply(P("holder").asking("cpu: 1").priority(9).with(kPort80).times(nodes - 1));
  cluster.apply(
      P("dearest").priority(1).with(fmt::format("nodeSelector: {{host: n{}}}", nodes - 1)));
  cluster.apply(P("batch").times(nodes - 1));
  cluster.bound_steps(64, kWorkPerPhase);
}

std::vector<std::uint64_t> WorkSince(const TeamCluster& cluster, std::size_t step) {
  return {cluster.work_by_step().begin() + static_cast<std::ptrdiff_t>(step),
          cluster.work_by_step().end()};
}

TEST(BoundedSteps, AHardSearchIsSpreadOverStepsAndStillFinishes) {
  TeamCluster cluster(Hosts(300, 1), LiveOptions());
  HoldPorts(cluster, 300);
  const std::size_t first = cluster.work_by_step().size();
  cluster.apply(P("urgent").priority(9).with(kPort80));
  EXPECT_THAT(cluster.evicted(), ElementsAre("dearest"));
  const std::vector<std::uint64_t> work = WorkSince(cluster, first);
  EXPECT_GT(std::reduce(work.begin(), work.end()), 15 * kWorkPerPhase);
  EXPECT_THAT(work, Each(Le(5 * kWorkPerPhase)));
}

TEST(BoundedSteps, APodThatFitsOvertakesHardSearchesOfHigherPriority) {
  TeamCluster cluster(Hosts(100, 1), LiveOptions());
  HoldPorts(cluster, 100);
  const std::size_t first = cluster.work_by_step().size();
  std::vector<std::string> pods = P("urgent").priority(9).with(kPort80).times(10);
  pods.push_back(P("small").asking("cpu: 1").yaml());
  cluster.apply(pods);
  EXPECT_EQ(cluster.bound_in_step("small"), first);
  EXPECT_GT(cluster.work_by_step().size(), first + 20);
  // Each of the others has still had its complete attempt.
  EXPECT_EQ(cluster.reason("urgent-0"), Reason::kPreempting);
  EXPECT_THAT(cluster.state("urgent-9"), HasSubstr("Of 100 nodes"));
}

TEST(BoundedSteps, FreedRoomReachesEveryPodThatFitsOverSeveralSteps) {
  TeamCluster cluster(Hosts(10, 8));
  cluster.apply(P("first").times(80));
  cluster.apply(P("second").times(100));
  cluster.bound_steps(3, kWorkPerPhase);
  const std::int64_t before = cluster.engine().counts().attempts;
  cluster.end("first");
  EXPECT_EQ(cluster.running("second"), 80);
  EXPECT_EQ(cluster.engine().counts().attempts - before, 80);
}

TEST(BoundedSteps, RoomThatIsFreedDuringASweepGoesToTheFirstInLine) {
  TeamCluster cluster(Hosts(2, 1), LiveOptions());
  cluster.apply(P("old").times(2));
  const std::string on_n1 = "nodeSelector: {host: n1}";
  const std::string needs_a_db =
      "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: host, labelSelector: {matchLabels: {app: db}}}]}}";
  cluster.apply({P("a-first").with(on_n1).yaml(), P("b-fails").with(needs_a_db).yaml(),
                 P("c-last").times(2)[0], P("c-last").times(2)[1]});
  ASSERT_EQ(cluster.state("old-0"), "n0:0");
  Engine& engine = cluster.engine();
  std::vector<PodId> bound;
  const auto step = [&](std::vector<Event> events) {
    for (const Action& action : engine.step(Millis(), std::move(events), 1)) {
      if (const auto* bind = std::get_if<action::Bind>(&action)) bound.push_back(bind->pod);
    }
  };
  step({event::PodRemoved{cluster.id_of("old-0")}});
  step({event::PodRemoved{cluster.id_of("old-1")}});
  while (engine.next_step_at() == Millis()) step({});
  EXPECT_THAT(bound, ElementsAre(cluster.id_of("a-first"), cluster.id_of("c-last-0")));
}

TEST(BoundedSteps, RefreshingALongBacklogGivesWayToANewPod) {
  TeamCluster cluster(
      Hosts(1, 1),
      {.policy = "best-fit", .refresh_after = Millis(10'000), .keep_room_after = std::nullopt});
  cluster.apply(P("backlog").priority(9).times(200));
  const std::int64_t before = cluster.engine().counts().attempts;
  const std::vector<Action> actions =
      cluster.engine().step(Millis(10'000), {event::PodPending{PodId(1000), {.name = "small"}}}, 4);
  ASSERT_EQ(actions.size(), 1U);
  EXPECT_EQ(std::get<action::Bind>(actions.front()).pod, PodId(1000));
  while (cluster.engine().next_step_at() == Millis(10'000)) {
    cluster.engine().step(Millis(10'000), {}, 4);
  }
  EXPECT_EQ(cluster.engine().counts().attempts - before, 200);
}

// Runs a scenario on 20 nodes and on 200.
void ExpectLinearWork(const std::function<void(TeamCluster&, int nodes)>& scenario) {
  const auto work_for = [&scenario](int nodes) {
    TeamCluster cluster(Hosts(nodes, 2));
    scenario(cluster, nodes);
    return cluster.engine().ledger().work().total();
  };
  EXPECT_LE(work_for(200), 12 * work_for(20));
}

TEST(LinearWork, ForAntiAffinitySpreadAndHostPorts) {
  const std::string term = "topologyKey: host, labelSelector: {matchLabels: {app: web}}";
  for (const std::string& rule :
       {"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + term +
            "}]}}",
        "topologySpreadConstraints: [{maxSkew: 1, " + term + "}]", std::string(kPort80)}) {
    SCOPED_TRACE(rule);
    ExpectLinearWork([&rule](TeamCluster& cluster, int nodes) {
      cluster.apply(P("web").label("app: web").with(rule).times(nodes));
      EXPECT_EQ(std::ssize(cluster.nodes_of("web")), nodes);
    });
  }
}

TEST(LinearWork, ForVolumesThatAreBoundOneByOne) {
  const auto volume = [](int node, const std::string& more) {
    return fmt::format(
        "{{kind: PersistentVolume, metadata: {{name: v{0}}}, spec: {{storageClassName: local, "
        "nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: host, "
        "operator: In, values: [n{0}]}}]}}]}}}}, {1}}}}}",
        node, more);
  };
  ExpectLinearWork([&volume](TeamCluster& cluster, int nodes) {
    cluster.apply(
        {"{kind: StorageClass, metadata: {name: local}, volumeBindingMode: WaitForFirstConsumer}"});
    for (int i = 0; i < nodes; ++i) cluster.apply({volume(i, "")});
    for (int i = 0; i < nodes; ++i) {
      cluster.apply(
          {fmt::format("{{kind: PersistentVolumeClaim, metadata: {{name: c{}}}, spec: "
                       "{{storageClassName: local}}}}",
                       i),
           P(fmt::format("db-{}", i))
               .with(fmt::format("volumes: [{{persistentVolumeClaim: {{claimName: c{}}}}}]", i))
               .yaml()});
      const int node = std::stoi(cluster.state(fmt::format("db-{}", i)).substr(1));
      cluster.apply({volume(node, fmt::format("claimRef: {{namespace: default, name: c{}}}", i))});
    }
    EXPECT_EQ(std::ssize(cluster.nodes_of("db")), nodes);
  });
}

TEST(LinearWork, ForManyPreemptors) {
  ExpectLinearWork([](TeamCluster& cluster, int nodes) {
    cluster.apply(P("batch").times(2 * nodes));
    cluster.apply(P("urgent").priority(9).times(nodes));
    EXPECT_EQ(std::ssize(cluster.evicted()), nodes);
  });
}

TEST(LinearWork, ForABacklogOfDifferentJobs) {
  ExpectLinearWork([](TeamCluster& cluster, int nodes) {
    for (int i = 0; i < 3 * nodes; ++i) {
      cluster.apply(P(fmt::format("job{:03}", i))
                        .asking(fmt::format("nvidia.com/gpu: 2, memory: {}Mi", 1000 + i)));
    }
    for (int i = 0; i < 2 * nodes; ++i) cluster.end(fmt::format("job{:03}", i));
    EXPECT_EQ(cluster.free_gpu(), MilliGpu());
  });
}

TEST(LinearWork, ForReplicasThatWaitForEachOthersNodes) {
  ExpectLinearWork([](TeamCluster& cluster, int nodes) {
    const PodYaml replica =
        P("")
            .label("app: web")
            .with(
                "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                "[{topologyKey: host, labelSelector: {matchLabels: {app: web}}}]}}");
    for (int i = 0; i < 2 * nodes; ++i) {
      PodYaml one = replica;
      one.name = fmt::format("web{:03}", i);
      cluster.apply(one);
    }
    for (int i = 0; i < nodes; ++i) cluster.end(fmt::format("web{:03}", i));
    EXPECT_EQ(cluster.free_gpu(), kWholeGpu * nodes);
  });
}

}  // namespace
}  // namespace kerf::test
