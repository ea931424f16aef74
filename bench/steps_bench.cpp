// Times single steps of the engine on large clusters, with the engine configured as in the live
// scheduler. Fails if a case has a step of 100 ms or more.

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/random.h"
#include "scheduler/engine.h"

namespace kerf {
namespace {

constexpr double kTargetMillis = 100;
constexpr std::size_t kLiveAttempts = 64;
constexpr int kNodesPerRack = 16;
constexpr int kRacksPerRow = 25;
constexpr std::int32_t kUrgent = 1000;

LabelSelector having(const std::string& key, const std::string& value) {
  return {{{key, Requirement::Operator::kIn, {value}}}};
}

Pod pod_with(int gpus, std::int32_t priority, PodConstraints constraints = {}) {
  constraints.name_space = "default";
  return {.request = {MilliCpu(1000), kGibibyte, GpuDemand::whole(gpus)},
          .priority = priority,
          .constraints = Shared(std::move(constraints))};
}

struct Timing {
  std::size_t steps = 0;
  double longest_millis = 0;
  double total_millis = 0;
  std::size_t evictions = 0;
  std::size_t waits = 0;
  std::size_t binds = 0;
};

// A cluster whose GPUs are all taken by pods of two GPUs. Each has the label `shard`, with its
// number. The nodes are in racks, and the racks in rows.
class FullCluster {
 public:
  explicit FullCluster(int nodes) : nodes_(nodes) {
    for (int i = 0; i < nodes; ++i) {
      const std::string name = fmt::format("node-{:04}", i);
      tell(event::NodeChanged{
          {.name = name,
           .cpu = MilliCpu(128'000),
           .memory = kGibibyte * 1024,
           .gpus = identical_gpus(8, "A100"),
           .labels = Labels({{"host", name},
                             {"rack", std::to_string(i / kNodesPerRack)},
                             {"row", std::to_string(i / kNodesPerRack / kRacksPerRow)}})}});
    }
    for (int i = 0; i < shards(); ++i) {
      submit(pod_with(2, 0, {.labels = Labels({{"shard", std::to_string(i)}})}));
    }
    settle();
  }

  int nodes() const { return nodes_; }
  int shards() const { return 4 * nodes_; }

  void tell(Event event) { events_.push_back(std::move(event)); }
  void submit(Pod pod) {
    pod.name = fmt::format("pod-{:06}", next_id_);
    tell(event::PodPending{PodId(next_id_++), std::move(pod)});
  }

  // Steps the engine until it is idle. Like the live driver, it passes on only so many events at
  // once.
  Timing settle(std::size_t max_attempts = Engine::kAllAttempts) {
    constexpr std::size_t kLiveEvents = 2048;
    Timing timing;
    while (!events_.empty() || engine_.next_step_at() == now_) {
      const auto end =
          events_.begin() + static_cast<std::ptrdiff_t>(std::min(events_.size(), kLiveEvents));
      std::vector<Event> some(std::make_move_iterator(events_.begin()),
                              std::make_move_iterator(end));
      events_.erase(events_.begin(), end);
      const auto began = std::chrono::steady_clock::now();
      const std::vector<Action> actions =
          engine_.step(now_, std::move(some), events_.empty() ? max_attempts : 0);
      const double millis =
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
              .count();
      ++timing.steps;
      timing.longest_millis = std::max(timing.longest_millis, millis);
      timing.total_millis += millis;
      for (const Action& action : actions) {
        if (const auto* bind = std::get_if<action::Bind>(&action)) {
          tell(event::BindSucceeded{bind->pod});
          ++timing.binds;
        }
        timing.evictions += std::holds_alternative<action::Evict>(action) ? 1 : 0;
        timing.waits += std::holds_alternative<action::Wait>(action) ? 1 : 0;
      }
    }
    return timing;
  }

  Timing time_report() {
    const auto began = std::chrono::steady_clock::now();
    const StatusReport report = engine_.report();
    const double millis =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
    return {1, millis, millis, 0, report.positions.size()};
  }

 private:
  int nodes_;
  Engine engine_{{.node_order = NodeOrder::kByName, .count_nodes = true}};
  Millis now_;
  std::deque<Event> events_;
  std::size_t next_id_ = 0;
};

// The whole search runs in one step, with no index built yet.
Timing rack_confined_gang() {
  FullCluster cluster(4000);
  const Shared<SchedulingPolicy> gang(SchedulingPolicy{
      .gang = "default/train",
      .gang_spec = Shared(GangSpec{.minimum = kNodesPerRack, .topology = {"rack"}})});
  const Shared<Affinity> one_per_node(
      Affinity{.pod_anti_affinity = {{"host", having("app", "train"), {"default"}}}});
  for (int i = 0; i < kNodesPerRack; ++i) {
    cluster.submit(pod_with(4, kUrgent,
                            {.labels = Labels({Labels::Entry("app", "train")}),
                             .affinity = one_per_node,
                             .scheduling = gang}));
  }
  const Timing timing = cluster.settle();
  KERF_CHECK(timing.evictions == std::size_t{2} * kNodesPerRack);
  return timing;
}

// Two nodes in five are idle, in an uneven pattern, so that most racks take one segment or none.
Timing gang_in_segments() {
  constexpr int kMembers = 2048;
  FullCluster cluster(10'000);
  cluster.tell(event::ObjectChanged{TopologySpec{"default@0", {{{"row"}}, {{"rack"}}}}});
  Random random(1, Random::Stream::kArrivals);
  for (int node = 0; node < cluster.nodes(); ++node) {
    if (random.below(5) >= 2) continue;
    for (int shard = 4 * node; shard < 4 * (node + 1); ++shard) {
      cluster.tell(event::PodRemoved{PodId(static_cast<std::size_t>(shard))});
    }
  }
  cluster.settle();
  const Shared<SchedulingPolicy> gang(SchedulingPolicy{
      .gang = "default/train",
      .gang_spec = Shared(GangSpec{.minimum = kMembers, .topology = {.segments = {{4, "rack"}}}})});
  for (int rank = 0; rank < kMembers; ++rank) {
    cluster.submit(pod_with(8, 0, {.scheduling = gang, .rank = rank}));
  }
  const Timing timing = cluster.settle();
  KERF_CHECK(timing.binds == kMembers);
  return timing;
}

Timing blocked_by_budgets() {
  FullCluster cluster(5000);
  for (int i = 0; i < cluster.shards(); ++i) {
    cluster.tell(event::ObjectChanged{
        DisruptionBudget{fmt::format("default/{}", i), having("shard", std::to_string(i))}});
  }
  cluster.settle();
  for (int i = 0; i < 200; ++i) {
    Pod pod = pod_with(1 + (i % 8), kUrgent);
    pod.request.cpu += MilliCpu(i);
    cluster.submit(std::move(pod));
  }
  const Timing timing = cluster.settle(kLiveAttempts);
  KERF_CHECK(timing.evictions == 0 && timing.waits == 200);
  return timing;
}

// No index can tell that evictions would not free the port, so each preemptor searches every node.
Timing blocked_by_ports() {
  FullCluster cluster(5000);
  const PodConstraints port{.ports = {{"", "TCP", 80}}};
  for (int i = 0; i < cluster.nodes(); ++i) cluster.submit(pod_with(0, kUrgent, port));
  cluster.settle();
  for (int i = 0; i < 20; ++i) cluster.submit(pod_with(2, kUrgent, port));
  const Timing timing = cluster.settle(kLiveAttempts);
  KERF_CHECK(timing.evictions == 0 && timing.waits == 20);
  return timing;
}

void submit_backlog(FullCluster& cluster, int jobs) {
  for (int i = 0; i < jobs; ++i) {
    Pod pod = pod_with(1 + (i % 8), 0);
    pod.request.memory += kMebibyte * i;
    cluster.submit(std::move(pod));
  }
}

Timing arriving_backlog() {
  FullCluster cluster(5000);
  submit_backlog(cluster, 10'000);
  const Timing timing = cluster.settle(kLiveAttempts);
  KERF_CHECK(timing.waits == 10'000);
  return timing;
}

Timing report_on_a_backlog() {
  FullCluster cluster(100);
  submit_backlog(cluster, 50'000);
  cluster.settle();
  const Timing timing = cluster.time_report();
  KERF_CHECK(timing.waits == 50'000);
  return timing;
}

}  // namespace
}  // namespace kerf

int main() {
  const std::vector<std::pair<const char*, std::function<kerf::Timing()>>> cases = {
      {"a rack-confined gang preempts on 4,000 nodes", kerf::rack_confined_gang},
      {"2,048 pods in segments start on 10,000 nodes", kerf::gang_in_segments},
      {"200 preemptors meet 20,000 budgets", kerf::blocked_by_budgets},
      {"20 preemptors meet 5,000 held ports", kerf::blocked_by_ports},
      {"10,000 different jobs arrive at once", kerf::arriving_backlog},
      {"the status report on 50,000 jobs", kerf::report_on_a_backlog},
  };
  fmt::print("{:<46}{:>7}{:>12}{:>10}\n", "CASE", "STEPS", "LONGEST MS", "TOTAL MS");
  bool is_met = true;
  for (const auto& [name, run] : cases) {
    const kerf::Timing timing = run();
    fmt::print("{:<46}{:7}{:12.1f}{:10.1f}\n", name, timing.steps, timing.longest_millis,
               timing.total_millis);
    is_met &= timing.longest_millis < kerf::kTargetMillis;
  }
  return is_met ? 0 : 1;
}
