#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Stream {
  std::optional<int> started_at;
  int filled_in = 0;  // Small pods that started while `large` waited, after the first minute.
};

// Submits a small pod every 5 seconds that runs for 95, which alone would keep 16 GPUs busy.
Stream StreamSmallPods(TeamCluster& cluster, const std::vector<std::string>& large,
                       const std::string& queue = "") {
  Stream stream;
  std::map<std::string, std::optional<int>> started;
  for (int time = 0; time < 900 && !stream.started_at; time += 5) {
    if (time == 100) cluster.apply(large);
    PodYaml pod = P(fmt::format("s{}", time));
    cluster.apply(queue.empty() ? pod : pod.in(queue));
    started[pod.name];
    for (auto& [name, at] : started) {
      if (at && *at + 95 == time) cluster.end(name);
      if (at || cluster.running(name) == 0) continue;
      at = time;
      stream.filled_in += time > 160 ? 1 : 0;
    }
    if (cluster.running("large") > 0) stream.started_at = time;
    cluster.wait(5);
  }
  return stream;
}

std::vector<std::string> FourNodes() {
  return {GpuNode("a", 4), GpuNode("b", 4), GpuNode("c", 4), GpuNode("d", 4)};
}

TEST(Backfill, ALargeGangStartsInBoundedTimeWhileSmallPodsFillTheGap) {
  const std::vector<std::string> gang = P("large").gpus(4).gang("large", 3).times(3);
  TeamCluster cluster(FourNodes());
  const Stream stream = StreamSmallPods(cluster, gang);
  EXPECT_LE(stream.started_at.value_or(999), 100 + 30 + 95);
  EXPECT_GT(stream.filled_in, 0);

  TeamCluster without(FourNodes(), {.policy = "best-fit", .keep_room_after = std::nullopt});
  EXPECT_EQ(StreamSmallPods(without, gang).started_at, std::nullopt);
}

TEST(Backfill, ALargeJobIsNotStarvedOfItsQueuesLimit) {
  TeamCluster cluster({GpuNode("a", 32), AQueue("q", "limit: {nvidia.com/gpu: 12}")});
  const Stream stream = StreamSmallPods(cluster, {P("large").gpus(8).in("q").yaml()}, "q");
  EXPECT_LE(stream.started_at.value_or(999), 100 + 30 + (2 * 95));
}

TEST(Backfill, JobsThatWillEndInTimeUseTheReservedRoom) {
  TeamCluster cluster({GpuNode("a", 4), P("old").lasting("1h").yaml(), P("large").gpus(4).yaml()});
  cluster.wait(30);
  EXPECT_EQ(cluster.position_of("large")->expected_start, Millis(3'600'000));
  cluster.apply({P("unknown").yaml(), P("long").lasting("1h").yaml(),
                 P("short").lasting("30m").yaml(),
                 P("deadline").with("activeDeadlineSeconds: 600").yaml()});
  EXPECT_EQ(cluster.running("unknown") + cluster.running("long"), 0);
  EXPECT_EQ(cluster.running("short") + cluster.running("deadline"), 2);

  cluster.apply(P("next").gpus(2).lasting("10m"));
  cluster.wait(600);
  cluster.end("deadline");
  EXPECT_EQ(cluster.running("next"), 1);
  for (const char* name : {"next", "short", "old"}) cluster.end(name);
  EXPECT_EQ(cluster.running("large"), 1);
}

TEST(Backfill, ReservesTheRoomThatIsFreeSoonest) {
  TeamCluster cluster(
      {GpuNode("a", 4), GpuNode("b", 4), P("late").lasting("9h").yaml(),
       P("soon").gpus(3).lasting("1h").with("nodeSelector: {kubernetes.io/hostname: b}").yaml(),
       P("large").gpus(4).yaml()});
  cluster.wait(30);
  cluster.apply(P("small").times(4));
  EXPECT_THAT(cluster.nodes_of("small"), ElementsAre("a"));
  EXPECT_EQ(cluster.running("small"), 3);
}

TEST(Backfill, PromisesNoStartOnceAPodHasOverrun) {
  TeamCluster cluster({GpuNode("a", 2), P("liar").lasting("1m").yaml(), P("large").gpus(2).yaml()});
  cluster.wait(61);
  cluster.apply(P("short").lasting("1s"));
  EXPECT_EQ(cluster.position_of("large")->expected_start, std::nullopt);
  EXPECT_EQ(cluster.running("short"), 0);
}

TEST(Backfill, ReservesNoRoomWhereItWouldWaitForAService) {
  TeamCluster cluster({GpuNode("a", 4), P("service").owned_by("ReplicaSet", "web").yaml(),
                       P("large").gpus(4).yaml()});
  cluster.wait(600);
  cluster.apply(P("small").times(3));
  EXPECT_EQ(cluster.running("small"), 3);
}

TEST(Backfill, GivesWayToAHigherPriorityAndToAGuarantee) {
  TeamCluster cluster({GpuNode("a", 4), AQueue("q", "guarantee: {nvidia.com/gpu: 1}"),
                       P("old").yaml(), P("large").gpus(4).yaml()});
  cluster.wait(60);
  cluster.apply(P("plain"));
  cluster.apply(P("high").priority(1));
  cluster.apply(P("owed").in("q").times(2));
  EXPECT_EQ(cluster.running("plain"), 0);
  EXPECT_EQ(cluster.running("high"), 1);
  EXPECT_EQ(cluster.running("owed"), 1);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.end("large");
  EXPECT_EQ(cluster.free_gpu(), MilliGpu());
}

TEST(Backfill, NumbersTheWaitingJobsOfEachQueue) {
  TeamCluster cluster(
      {GpuNode("a", 2), AQueue("q", ""), P("full").gpus(2).priority(9).yaml(), P("first").yaml()});
  cluster.apply(P("g").gang("g", 2).times(2));
  cluster.apply({P("never").gpus(3).yaml(), P("last").yaml(), P("high").priority(1).yaml(),
                 P("theirs").in("q").yaml()});
  std::vector<std::size_t> positions;
  for (const char* name : {"high", "first", "g-0", "g-1", "last", "theirs"}) {
    positions.push_back(cluster.position_of(name)->position);
  }
  EXPECT_THAT(positions, ElementsAre(1, 2, 3, 3, 4, 1));
  EXPECT_EQ(cluster.position_of("never"), std::nullopt);
}

}  // namespace
}  // namespace kerf::test
