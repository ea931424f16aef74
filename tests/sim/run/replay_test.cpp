#include <array>
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "sim/run/job_splitting.h"
#include "sim/run/replay_summary.h"
#include "support/results.h"
#include "support/scheduler/arbitrary.h"
#include "support/scheduler/builders.h"
#include "support/scheduler/reference_node.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr Millis kSecond{1000};

TimedJob AJob(int submitted, int duration, Pod pod, const std::string& tenant = "") {
  pod.constraints = Shared(PodConstraints{.name_space = tenant});
  return {"job", kSecond * submitted, kSecond * duration, {std::move(pod)}};
}

ReplayRun Play(const Replay& replay, Replay::Order order = Replay::Order::kKerf) {
  return ValueOf(run_replay(replay, order));
}

std::vector<std::int64_t> StartsOf(const ReplayRun& run) {
  std::vector<std::int64_t> starts;
  starts.reserve(run.pods.size());
  for (const PodRun& pod : run.pods) {
    starts.push_back(pod.started.value_or(kSecond * -1).count() / 1000);
  }
  return starts;
}

TEST(Replay, FifoLetsNobodyPassButIsNotStoppedByWhatCanNeverRun) {
  Replay replay{.nodes = {ANode("a").with_gpus(4)},
                .jobs = {AJob(0, 100, APod().gpus(2)), AJob(1, 10, APod().gpus(9)),
                         AJob(2, 10, APod().gpus(4)), AJob(3, 10, APod().gpus(1))}};
  EXPECT_THAT(StartsOf(Play(replay, Replay::Order::kFifo)), ElementsAre(0, -1, 100, 110));
  const ReplayRun run = Play(replay);
  EXPECT_THAT(StartsOf(run), ElementsAre(0, -1, 100, 3));
  const ReplaySummary summary = summarise(replay, run);
  EXPECT_EQ(summary.all.never_started, 1);
  EXPECT_DOUBLE_EQ(summary.all.mean, 98.0 / 3);
  EXPECT_EQ(summary.all.median, 0);
  EXPECT_EQ(summary.all.p99, 98);
}

TEST(Replay, TellsDurationsOnlyIfAsked) {
  Replay replay{.nodes = {ANode("a").with_gpus(4)},
                .jobs = {AJob(0, 1000, APod().gpus(1)), AJob(1, 10, APod().gpus(4)),
                         AJob(100, 10, APod().gpus(1))}};
  EXPECT_THAT(StartsOf(Play(replay)), ElementsAre(0, 1000, 1010));
  replay.tells_durations = true;
  EXPECT_THAT(StartsOf(Play(replay)), ElementsAre(0, 1000, 100));
}

TEST(Replay, AFailedNodeSendsItsJobBackToTheLastCheckpoint) {
  const Replay replay{.nodes = {ANode("a").with_gpus(4), ANode("b").with_gpus(4)},
                      .jobs = {AJob(0, 1000, APod().gpus(4))},
                      .checkpoints = kSecond * 100,
                      .faults = {{0, kSecond * 250}}};
  const ReplayRun run = Play(replay);
  EXPECT_THAT(StartsOf(run), ElementsAre(0, 250));
  EXPECT_EQ(run.end, kSecond * 1050);
  const FaultSummary faults = summarise(replay, run).faults.value_or(FaultSummary());
  EXPECT_EQ(faults.recoveries.jobs, 1);
  EXPECT_DOUBLE_EQ(faults.useful_percent, 100 * 1000.0 / 1050);
}

TEST(Replay, AGangDoesNoWorkUntilItIsWholeAgain) {
  Replay replay{.nodes = {ANode("a").with_gpus(4), ANode("b").with_gpus(4)},
                .jobs = {AJob(0, 1000, APod().gpus(8))},
                .checkpoints = kSecond * 100,
                .faults = {{1, kSecond * 200, kSecond * 210}, {1, kSecond * 205, kSecond * 220}}};
  ASSERT_TRUE(split_large_jobs(replay.jobs, replay.nodes));
  const ReplayRun run = Play(replay);
  EXPECT_THAT(StartsOf(run), ElementsAre(0, 0, 220));
  EXPECT_EQ(run.end, kSecond * 1020);
  const FaultSummary faults = summarise(replay, run).faults.value_or(FaultSummary());
  EXPECT_EQ(faults.node_failures, 1);
  EXPECT_EQ(faults.recoveries.median, 20);
  EXPECT_DOUBLE_EQ(faults.stalled_gpu_hours, 4 * 20.0 / 3600);
}

TEST(Replay, SplitsALargeJobIntoFullNodesAndTheRest) {
  std::vector<TimedJob> jobs{AJob(0, 1, APod().gpus(20).cores(40)), AJob(0, 1, APod().gpus(8))};
  ASSERT_TRUE(
      split_large_jobs(jobs, std::vector<Node>{ANode("a").with_gpus(4), ANode("b").with_gpus(8)}));
  EXPECT_THAT(jobs[1].pods, SizeIs(1));
  ASSERT_THAT(jobs[0].pods, SizeIs(3));
  EXPECT_EQ(jobs[0].pods[1].request, APod().gpus(8).cores(16).request);
  EXPECT_EQ(jobs[0].pods[2].request, APod().gpus(4).cores(8).request);
  EXPECT_EQ(jobs[0].pods[2].constraints->scheduling->gang_spec->minimum, 3);
}

TEST(Replay, CountsTheWorkThatPreemptionLoses) {
  Replay replay{.nodes = {ANode("a").with_gpus(2)},
                .objects = {Queue{.name = "owed", .guarantee = {{{QuotaKey::Kind::kGpu}, 2000}}}},
                .jobs = {AJob(0, 7200, APod().gpus(2)), AJob(5370, 100, APod().gpus(1), "owed")},
                .grace = kSecond * 30};
  ReplayRun run = Play(replay);
  EXPECT_THAT(StartsOf(run), ElementsAre(0, 5400, 5500));
  EXPECT_EQ(run.end, kSecond * (5500 + 7200));
  EXPECT_EQ(summarise(replay, run).gpu_hours_lost, 3);
  replay.checkpoints = kSecond * 3600;
  run = Play(replay);
  EXPECT_EQ(run.end, kSecond * (5500 + 3600));
  EXPECT_EQ(summarise(replay, run).gpu_hours_lost, 1);
}

TEST(Replay, FairnessFallsWhenOneTenantIsKeptFromItsShare) {
  Replay replay{.nodes = {ANode("a").with_gpus(2)},
                .jobs = {AJob(0, 1000, APod().gpus(2), "x"), AJob(0, 1000, APod().gpus(1), "y")}};
  const ReplaySummary summary = summarise(replay, Play(replay, Replay::Order::kFifo));
  EXPECT_NEAR(summary.by_queue[1].share_received, 0.5, 0.01);
  EXPECT_NEAR(summary.fairness, 1.5 * 1.5 / (2 * 1.25), 0.01);
}

template <typename T>
std::string StallIn(const Result<T>& result) {
  return !result && result.error().kind == Error::Kind::kFailed ? result.error().message : "";
}

TEST(Replay, EndsWithTheReasonOnceEvictionsExceedTheStallLimit) {
  Replay replay{.nodes = {ANode("a").with_gpus(2)},
                .jobs = {AJob(0, 100, APod().gpus(1)), AJob(0, 100, APod().gpus(1)),
                         AJob(7, 100, APod().gpus(2))},
                .stall_limit = {.base = 1, .per_pod = 0}};
  replay.jobs[2].pods[0].name = "urgent";
  replay.jobs[2].pods[0].priority = 1;
  EXPECT_THAT(StallIn(run_replay(replay, Replay::Order::kKerf)),
              testing::AllOf(HasSubstr("no progress at 7 s: there have been 2 evictions"),
                             HasSubstr("to make room for \"urgent\"")));
}

TEST(Replay, ManyEvictionsAreNoStallWhileJobsKeepArriving) {
  Replay replay{.nodes = {ANode("a").with_gpus(1)},
                .jobs = {AJob(0, 1000, APod().gpus(1))},
                .stall_limit = {.base = 5, .per_pod = 0}};
  for (int i = 1; i <= 50; ++i) {
    replay.jobs.push_back(AJob(100 * i, 10, APod().gpus(1)));
    replay.jobs.back().pods[0].priority = 1;
  }
  EXPECT_EQ(summarise(replay, Play(replay)).evictions, 50);
}

TEST(StallDetector, NamesTheJobThatIsEvictedMostAndForgetsAtProgress) {
  StallDetector stalls({.base = 2, .per_pod = 1});
  for (const char* victim : {"a", "b", "c", "b"}) stalls.note_eviction(victim, "team");
  EXPECT_TRUE(stalls.check(kSecond, 2));
  EXPECT_THAT(StallIn(stalls.check(kSecond, 1)),
              HasSubstr(R"(The job "b" has had 2 of them, most recently to make room for "team")"));
  stalls.note_progress();
  EXPECT_TRUE(stalls.check(kSecond, 0));
}

TEST(StallDetector, TimersAreEndlessOnlyIfTheyLeadToNoEvent) {
  const auto after_timers = [](Millis apart, bool is_event_ahead) {
    StallDetector stalls({.base = 99});
    for (int i = 0; i < 100; ++i) stalls.note_timer(apart * i, apart * (i + 1), is_event_ahead);
    return StallIn(stalls.check(apart * 100, 0));
  };
  EXPECT_EQ(after_timers(kSecond, true), "");
  EXPECT_THAT(after_timers(kSecond, false), HasSubstr("timers have fired 100 times"));
  EXPECT_THAT(after_timers(Millis(), true), HasSubstr("100 steps without letting time pass"));
}

TEST(StallDetector, StepsThatLeadToAStartAreNotIdle) {
  StallDetector stalls({.base = 9});
  for (int step = 1; step <= 100; ++step) {
    stalls.note_timer(kSecond, kSecond, false);
    EXPECT_TRUE(stalls.check(kSecond, 0));
    if (step % 9 == 0) stalls.note_start();
  }
}

constexpr std::array<const char*, 4> kTenants = {"a", "b", "c", "none"};

Replay AnyReplay() {
  Replay replay{.engine = {.policy = OneIn(8) ? AnyOf(live_policy_names()) : "best-fit",
                           .min_run_time = kSecond * 20 * Between(0, 1)},
                .tells_durations = OneIn(2),
                .grace = kSecond * Between(0, 20),
                // No valid replay should come near the real limit.
                .stall_limit = {.base = 10, .per_pod = 2}};
  for (const char* name : {"m", "n", "o"}) {
    replay.nodes.push_back(ANode(name).with_gpus(4, OneIn(2) ? "T4" : "A100").cores(8));
  }
  replay.objects.emplace_back(
      Queue{.name = "top", .limit = {{{QuotaKey::Kind::kGpu}, 1000LL * Between(8, 12)}}});
  for (const std::string name : {"a", "b", "c"}) {
    const QuotaKey key = OneIn(4) ? QuotaKey{QuotaKey::Kind::kModel, "a100"} : QuotaKey();
    replay.objects.emplace_back(Queue{.name = name,
                                      .parent = OneIn(2) ? "top" : "",
                                      .guarantee = {{key, 1000 * Between(0, 4)}},
                                      .limit = {{QuotaKey(), 1000 * Between(6, 12)}},
                                      .weight = Between(1, 3),
                                      .lends = name != "a" || OneIn(2)});
  }
  for (int left = Between(1, 40); left > 0; --left) {
    APod pod =
        OneIn(3) ? APod().share(100 * Between(1, 9)) : APod().gpus(OneIn(2) ? 1 : Between(0, 6));
    pod.cores(Between(0, 4)).priority = OneIn(3) ? Between(0, 2) : 0;
    replay.jobs.push_back(AJob(Between(0, 200), Between(0, 200), pod,
                               kTenants.at(static_cast<std::size_t>(Between(0, 3)))));
  }
  RC_ASSERT(split_large_jobs(replay.jobs, replay.nodes).has_value());
  return replay;
}

void CheckLimitsAt(Millis time, const Replay& replay, const ReplayRun& run) {
  std::map<std::string, std::int64_t> by_tenant;
  std::vector<ReferenceNode> nodes(replay.nodes.begin(), replay.nodes.end());
  for (const PodRun& one : run.pods) {
    if (!one.started || *one.started > time || *one.ended <= time) continue;
    const Pod& pod = replay.jobs[one.job].pods[one.pod];
    nodes[one.node].take(pod.request, one.gpus);
    by_tenant[pod.constraints->name_space] += pod.request.total_gpu().count();
  }
  for (const ReferenceNode& node : nodes) RC_ASSERT(!node.is_over_committed());
  for (const ClusterObject& cluster_object : std::views::reverse(replay.objects)) {
    const auto& queue = std::get<Queue>(cluster_object);
    by_tenant[queue.parent] += by_tenant[queue.name];
    RC_ASSERT(by_tenant[queue.name] <= queue.limit.at(QuotaKey()));
  }
}

// A replay has no periodic retry, so a pod that an event fails to requeue waits for ever, and this
// property catches it.
RC_GTEST_PROP(Replay, RunsEveryJobThatCouldRunAloneWithinEveryLimitAndGangsTogether, ()) {
  const Replay replay = AnyReplay();
  const ReplayRun run = Play(replay);
  std::map<std::pair<std::uint32_t, Millis>, std::size_t> started_together;
  for (const PodRun& pod : run.pods) {
    if (!pod.started) continue;
    CheckLimitsAt(*pod.started, replay, run);
    ++started_together[{pod.job, *pod.started}];
  }
  // With no grace period, a job can be evicted and start again at the moment of its first start.
  for (const auto& [start, pods] : started_together) {
    RC_ASSERT(pods % replay.jobs[start.first].pods.size() == 0U);
  }
  for (const auto& [job, why] : run.why_never) {
    Replay alone = replay;
    alone.jobs = {replay.jobs[job]};
    RC_LOG() << job << ": " << why << '\n';
    RC_ASSERT(!Play(alone).why_never.empty());
  }
  RC_ASSERT(StartsOf(run) == StartsOf(Play(replay)));
}

}  // namespace
}  // namespace kerf::test
