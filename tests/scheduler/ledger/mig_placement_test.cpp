#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/random.h"
#include "scheduler/ledger/slice_use.h"
#include "support/scheduler/team_cluster.h"
#include "support/scheduler/workload_yaml.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct MigRow {
  const char* name;
  int compute_slices;
  int size;
  std::vector<int> starts;
};

// The placements of an H100, from NVIDIA's MIG User Guide.
const std::vector<MigRow>& H100Table() {
  static const std::vector<MigRow> table = {{"1g.10gb", 1, 1, {0, 1, 2, 3, 4, 5, 6}},
                                            {"1g.20gb", 1, 2, {0, 2, 4, 6}},
                                            {"2g.20gb", 2, 2, {0, 2, 4}},
                                            {"3g.40gb", 3, 4, {0, 4}},
                                            {"4g.40gb", 4, 4, {0}},
                                            {"7g.80gb", 7, 8, {0}}};
  return table;
}

unsigned SlicesAt(const MigRow& row, int start) { return ((1U << row.size) - 1) << start; }

// A node whose agent creates instances on demand. Its GPUs are NAME-0, NAME-1 and so on.
std::string MigNode(const std::string& name, int gpus, bool switches_mode = true) {
  std::vector<std::string> profiles;
  std::vector<std::string> resources;
  if (switches_mode) resources = {R"("nvidia.com/gpu")", R"("kerf.dev/gpu-milli")"};
  for (const MigRow& row : H100Table()) {
    std::vector<std::string> placements;
    placements.reserve(row.starts.size());
    for (const int start : row.starts) {
      placements.push_back(fmt::format(R"("{}":{})", start, SlicesAt(row, start)));
    }
    profiles.push_back(
        fmt::format(R"({{"name":"{}","milli":{},"memoryMiB":{},"placements":{{{}}}}})", row.name,
                    1000 * row.compute_slices / 7, 10'000 * row.size, fmt::join(placements, ",")));
    resources.push_back(fmt::format(R"("nvidia.com/mig-{}")", row.name));
  }
  std::vector<std::string> entries(static_cast<std::size_t>(gpus));
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i] = fmt::format(
        R"({{"uuid":"{}-{}","product":"H100","memoryMiB":81559,"resources":[{}],"migProfiles":[{}]}})",
        name, i, fmt::join(resources, ","), fmt::join(profiles, ","));
  }
  std::string allocatable = "cpu: 64, memory: 256Gi";
  for (const std::string& resource : resources) allocatable += fmt::format(", {}: 99999", resource);
  if (!switches_mode) allocatable += ", kerf.dev/gpu-milli: 99999";
  return fmt::format(
      "kind: Node\nmetadata: {{name: {}, annotations: {{kerf.dev/inventory: "
      "'{{\"version\":1,\"gpus\":[{}]}}'}}}}\n"
      "status: {{allocatable: {{{}}}}}",
      name, fmt::join(entries, ","), allocatable);
}

PodYaml Instance(const std::string& name, const std::string& profile) {
  return P(name).asking("nvidia.com/mig-" + profile + ": 1");
}

// Every pod owns it.
std::string ReusableReservationOf(const std::string& limit) {
  return "kind: Reservation\napiVersion: kerf.dev/v1alpha1\n"
         "metadata: {name: kept, namespace: default, uid: kept}\n"
         "spec: {allocateOnce: false, owners: [{labelSelector: {}}], "
         "template: {spec: {containers: [{name: main, resources: {limits: {" +
         limit + "}}}]}}}";
}

PodYaml IsolatedShare(const std::string& name, int milli) {
  return P(name).share(milli).note("kerf.dev/isolation: mig");
}

TEST(SliceUse, RemembersEverySetOfSlicesAndCountsOverlaps) {
  for (unsigned bits = 0; bits < 256; ++bits) {
    SliceUse use;
    use.add(static_cast<MigSlices>(bits));
    EXPECT_EQ(use.used(), bits);
    use.add(0b1000'0001);
    EXPECT_EQ(use.has_overlap(), (bits & 0b1000'0001U) != 0);
    use.add(static_cast<MigSlices>(bits), -1);
    EXPECT_EQ(use.used(), 0b1000'0001);
  }
}

TEST(MigOnDemand, SmallInstancesLeaveThePlaceThatOnlyALargeOneCanUse) {
  TeamCluster cluster({MigNode("a", 1)});
  cluster.apply(Instance("small", "1g.10gb"));
  cluster.apply(Instance("middle", "2g.20gb"));
  cluster.apply(Instance("large", "4g.40gb"));
  EXPECT_THAT(cluster.gpus_of("small"), ElementsAre("a-0@1g.10gb@6"));
  EXPECT_THAT(cluster.gpus_of("middle"), ElementsAre("a-0@2g.20gb@4"));
  EXPECT_THAT(cluster.gpus_of("large"), ElementsAre("a-0@4g.40gb@0"));
  // An eighth of the memory is free, but no instance may start there.
  cluster.apply(Instance("late", "1g.10gb"));
  EXPECT_EQ(cluster.reason("late"), Reason::kGpuFragmented);
}

TEST(MigOnDemand, AShareGetsTheSmallestInstanceThatHasItsComputeAndItsMemory) {
  const std::map<std::string, std::string> profiles = {
      {"kerf.dev/gpu-milli: 125", "1g.10gb"},
      {"kerf.dev/gpu-milli: 126", "1g.20gb"},
      {"kerf.dev/gpu-milli: 250", "2g.20gb"},
      {"kerf.dev/gpu-milli: 428", "3g.40gb"},
      {"kerf.dev/gpu-milli: 429", "4g.40gb"},
      {"kerf.dev/gpu-milli: 501", "7g.80gb"},
      {"kerf.dev/gpu-memory: 10001", "1g.20gb"},
      {"kerf.dev/gpu-milli: 100, kerf.dev/gpu-memory-milli: 300", "3g.40gb"}};
  for (const auto& [limits, profile] : profiles) {
    TeamCluster cluster({MigNode("a", 1)});
    cluster.apply(P("pod").asking(limits).note("kerf.dev/isolation: mig"));
    EXPECT_THAT(cluster.gpus_of("pod"), ElementsAre(HasSubstr(profile))) << limits;
  }
}

TEST(MigOnDemand, OneGpuHoldsInstancesOrSharesButNeverBoth) {
  TeamCluster cluster({MigNode("a", 1)});
  cluster.apply(P("share").share(100));
  cluster.apply(IsolatedShare("instance", 100));
  EXPECT_FALSE(cluster.has_a_node("instance"));
  cluster.end("share");
  EXPECT_TRUE(cluster.has_a_node("instance"));
  cluster.apply({P("second").share(100).yaml(), P("whole").yaml()});
  cluster.change_leader();
  EXPECT_EQ(cluster.running("second") + cluster.running("whole"), 0);
  cluster.end("instance");
  EXPECT_EQ(cluster.running("second") + cluster.running("whole"), 1);
}

TEST(MigOnDemand, AnIsolatedShareNeverRunsOnAGpuWithoutMig) {
  TeamCluster cluster({GpuNode("plain", 2), MigNode("only-mig", 1, false)});
  cluster.apply(IsolatedShare("pod", 600).times(2));
  EXPECT_THAT(cluster.nodes_of("pod"), ElementsAre("only-mig"));
  EXPECT_THAT(cluster.state("pod-1"), HasSubstr("in a MIG instance"));
}

TEST(MigOnDemand, PreemptionEvictsOnlyWhatLiesWhereTheInstanceMayStart) {
  TeamCluster cluster({MigNode("a", 1)});
  cluster.apply(Instance("right", "3g.40gb"));
  cluster.apply(Instance("left", "2g.20gb").priority(1));
  cluster.apply(Instance("urgent", "4g.40gb").priority(2));
  EXPECT_THAT(cluster.evicted(), ElementsAre("left"));
  cluster.end_the_evicted();
  EXPECT_THAT(cluster.gpus_of("urgent"), ElementsAre("a-0@4g.40gb@0"));
}

TEST(MigOnDemand, AGangOfInstancesFitsOnOneGpu) {
  TeamCluster cluster({MigNode("a", 1)}, {"kerf"});
  cluster.apply(Instance("eight", "1g.10gb").gang("eight", 8).times(8));
  cluster.apply(Instance("seven", "1g.10gb").gang("seven", 7).times(7));
  EXPECT_EQ(cluster.running("eight"), 0);
  EXPECT_EQ(cluster.running("seven"), 7);
}

TEST(MigOnDemand, AQueueCountsAnInstanceAsItsPartOfTheGpuAndMayRequireOne) {
  TeamCluster cluster({MigNode("a", 2), AQueue("team", "limit: {nvidia.com/gpu: 0.625}")});
  cluster.apply(Instance("half", "3g.40gb").in("team"));
  cluster.apply(P("share").share(140).in("team"));
  EXPECT_EQ(cluster.reason("share"), Reason::kQueueAtLimit);
  // Its instance would be a quarter of a GPU.
  cluster.apply({AQueue("team", "limit: {nvidia.com/gpu: 0.7}, isolation: mig")});
  EXPECT_EQ(cluster.reason("share"), Reason::kQueueAtLimit);
  cluster.apply({AQueue("team", "limit: {nvidia.com/gpu: 0.75}, isolation: mig")});
  EXPECT_THAT(cluster.gpus_of("share"), ElementsAre(HasSubstr("1g.20gb")));
  EXPECT_EQ(cluster.queue("team").used.at({QuotaKey::Kind::kGpu}), 750);
}

TEST(MigOnDemand, TheRoomThatIsKeptForAGangsLaterPodsIsInInstancesToo) {
  TeamCluster cluster({MigNode("a", 2), AQueue("team", "isolation: mig"),
                       AnOwner("scheduling.volcano.sh/v1beta1", "PodGroup", "x",
                               "minMember: 1, minResources: {kerf.dev/gpu-milli: 900}")});
  cluster.apply(P("x").share(450).in("team").note("scheduling.k8s.io/group-name: x"));
  cluster.apply(P("plain").share(100));
  cluster.apply(Instance("beside", "3g.40gb").times(2));
  EXPECT_EQ(cluster.running("x"), 1);
  EXPECT_EQ(cluster.running("plain"), 0);
  EXPECT_EQ(cluster.running("beside"), 2);
}

TEST(MigOnDemand, AnInstanceDoesNotTakeAReusableReservationOfAPlainShare) {
  TeamCluster cluster({MigNode("a", 1), ReusableReservationOf("kerf.dev/gpu-milli: 500")});
  cluster.apply(IsolatedShare("instance", 250));
  cluster.apply(P("plain").share(400).times(2));
  EXPECT_EQ(cluster.running("instance"), 0);
  EXPECT_EQ(cluster.running("plain"), 2);
}

TEST(MigOnDemand, AnOwnerEvictsATakerOnlyIfItCouldTakeTheReservationItself) {
  struct Case {
    std::string reserved;
    PodYaml urgent;
    bool evicts;
  };
  const std::vector<Case> cases = {
      {"nvidia.com/gpu: 1", IsolatedShare("urgent", 250), false},
      {"nvidia.com/gpu: 1", IsolatedShare("urgent", 900), true},
      {"nvidia.com/gpu: 1", P("urgent").share(250), true},
      {"kerf.dev/gpu-milli: 500", IsolatedShare("urgent", 250), false},
      {"nvidia.com/mig-4g.40gb: 1", P("urgent").share(250), false},
      {"nvidia.com/mig-4g.40gb: 1", IsolatedShare("urgent", 500), true}};
  for (auto [reserved, urgent, evicts] : cases) {
    SCOPED_TRACE(reserved + " and " + urgent.yaml());
    TeamCluster cluster({MigNode("a", 1), ReusableReservationOf(reserved)});
    cluster.apply(P("taker").asking(reserved));
    ASSERT_EQ(cluster.running("taker"), 1);
    cluster.apply(urgent.priority(1));
    EXPECT_EQ(cluster.evicted().contains("taker"), evicts);
    cluster.end_the_evicted();
    EXPECT_EQ(cluster.running("urgent"), evicts ? 1 : 0);
  }
}

TEST(MigOnDemand, AnOwnerGetsTheVeryPlacementOfItsReservation) {
  TeamCluster cluster({MigNode("a", 1)});
  cluster.apply(Instance("early", "3g.40gb"));
  cluster.apply({ReusableReservationOf("nvidia.com/mig-3g.40gb: 1")});
  cluster.end("early");
  cluster.apply(Instance("owner", "3g.40gb"));
  EXPECT_THAT(cluster.gpus_of("owner"), ElementsAre("a-0@3g.40gb@0"));
}

// Judges a cluster of on-demand GPUs by the table alone.
class Judge {
 public:
  struct Ask {
    const MigRow* profile = nullptr;  // Null for a share or a whole GPU.
    int milli = 0;
    bool is_in_a_gang = false;
  };

  explicit Judge(const std::vector<std::string>& gpus) {
    for (const std::string& gpu : gpus) gpus_[gpu] = {};
  }

  void add(const Ask& ask, const std::string& id) {
    Use& use = gpus_.at(std::string(parent_uuid(id)));
    const auto placement = PlacementId::parse(id);
    ASSERT_EQ(placement.has_value(), ask.profile != nullptr) << id;
    if (placement) {
      ASSERT_EQ(placement->profile, ask.profile->name);
      ASSERT_THAT(ask.profile->starts, testing::Contains(placement->start));
      ASSERT_EQ(use.slices & SlicesAt(*ask.profile, placement->start), 0U) << id;
      use.slices |= SlicesAt(*ask.profile, placement->start);
    }
    use.milli += ask.milli;
    ASSERT_LE(use.milli, use.slices == 0 ? 1000 : 0) << id;
  }

  bool has_room_for(const Ask& ask) const {
    return std::ranges::any_of(gpus_, [&ask](const auto& entry) {
      const Use& use = entry.second;
      if (ask.profile == nullptr) return use.slices == 0 && use.milli + ask.milli <= 1000;
      return use.milli == 0 && std::ranges::any_of(ask.profile->starts, [&](int start) {
               return (use.slices & SlicesAt(*ask.profile, start)) == 0;
             });
    });
  }

 private:
  struct Use {
    unsigned slices = 0;
    int milli = 0;
  };

  std::map<std::string, Use> gpus_;
};

void SubmitAnything(Random& random, const std::string& name, TeamCluster& cluster,
                    std::map<std::string, Judge::Ask>& asks) {
  constexpr std::array kSizesByRow = {100, 140, 200, 400, 500, 900};
  const std::size_t row = random.below(kSizesByRow.size());
  const std::size_t way = random.below(6);
  Judge::Ask ask{&H100Table()[row], 0, random.below(5) == 0};
  PodYaml pod =
      way < 2 ? Instance(name, ask.profile->name) : IsolatedShare(name, kSizesByRow.at(row));
  if (way >= 4) {
    ask = {nullptr, way == 4 ? kSizesByRow.at(row) : 1000, ask.is_in_a_gang};
    pod = way == 4 ? P(name).share(ask.milli) : P(name);
  }
  pod.priority(static_cast<int>(random.below(3)));
  if (ask.is_in_a_gang) pod.gang(name, 2);
  const int count = ask.is_in_a_gang ? 2 : 1;
  for (int i = 0; i < count; ++i) asks[fmt::format("{}-{}", name, i)] = ask;
  cluster.apply(pod.times(count));
}

void RunRandomCluster(std::uint64_t seed) {
  Random random(seed, Random::Stream::kNodeTypes);
  TeamCluster cluster(
      {MigNode("a", 2), MigNode("b", 1)},
      {.policy = seed % 2 == 0 ? "kerf" : "best-fit", .keep_room_after = std::nullopt});
  std::map<std::string, Judge::Ask> asks;
  for (int step = 0; step < 30; ++step) {
    const std::size_t action = random.below(10);
    if (action < 6) SubmitAnything(random, fmt::format("job{}", step), cluster, asks);
    if (action == 6) cluster.change_leader();
    if (action > 6 && !asks.empty()) {
      const std::string pod =
          std::next(asks.begin(), static_cast<std::ptrdiff_t>(random.below(asks.size())))->first;
      const std::string job = pod.substr(0, pod.find('-'));
      cluster.end(job);
      std::erase_if(asks, [&job](const auto& one) { return one.first.starts_with(job + '-'); });
    }
    const bool is_at_rest = random.below(2) == 0;
    for (int round = 0; is_at_rest && round < 4; ++round) {
      std::erase_if(asks, [&](const auto& one) { return cluster.evicted().contains(one.first); });
      cluster.end_the_evicted();
      cluster.wait(5);
    }
    Judge judge({"a-0", "a-1", "b-0"});
    for (const auto& [name, ask] : asks) {
      if (cluster.has_a_node(name)) judge.add(ask, cluster.gpus_of(name).front());
    }
    for (const auto& [name, ask] : asks) {
      if (!is_at_rest || ask.is_in_a_gang || cluster.has_a_node(name)) continue;
      ASSERT_FALSE(judge.has_room_for(ask))
          << name << " waits at step " << step << ": " << cluster.state(name);
    }
  }
}

TEST(MigOnDemand, RandomPodsNeverCollideAndNoneWaitsBesideRoom) {
  for (std::uint64_t seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RunRandomCluster(seed);
  }
}

TEST(MigOnDemand, APodWhoseBindFailsGetsTheIsolationThatItsQueueHasBegunToRequire) {
  TeamCluster cluster({MigNode("a", 1), AQueue("team", "")});
  cluster.delay_binds_of({"share"});
  cluster.apply(P("share").share(100).in("team"));
  cluster.apply({AQueue("team", "isolation: mig")});
  cluster.delay_binds_of({});
  cluster.tell(event::BindFailed{cluster.id_of("share")});
  cluster.wait(60);
  EXPECT_THAT(cluster.gpus_of("share"), ElementsAre(HasSubstr("1g.10gb")));
}

TEST(MigOnDemand, AWaitingInstanceIsADemandForOnlyItsPartInFairShares) {
  TeamCluster cluster({MigNode("n", 7), AQueue("a", ""), AQueue("b", ""), AQueue("c", "")},
                      {.policy = "best-fit", .preempts_for_fair_share = true});
  cluster.apply(P("a").in("a").times(7));
  cluster.apply(Instance("small", "1g.10gb").in("b").with("preemptionPolicy: Never").times(8));
  cluster.apply(P("c").in("c").times(6));
  // The instances want one GPU, which leaves three for each of the other queues.
  EXPECT_EQ(GpusIn(cluster.queue("c").fair_share), 3);
  EXPECT_EQ(cluster.evicted().size(), 3);
}

}  // namespace
}  // namespace kerf::test
