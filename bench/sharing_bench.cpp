// Measures how long the engine takes to schedule a gang of 1,024 pods, on 5,000 nodes with 1,000
// queues and 50,000 waiting pods. The engine is configured as in the live scheduler. Fails if any
// median reaches 50 ms.

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "scheduler/engine.h"

namespace kerf {
namespace {

constexpr int kNodes = 5000;
constexpr int kDepartments = 49;
constexpr int kTeams = 950;
constexpr int kWaiting = 50'000;
constexpr int kGangSize = 1024;
constexpr int kRounds = 9;
constexpr double kTargetMillis = 50;

struct Case {
  const char* name;
  int gpus_each;
  GangSpec spec;
  const char* model = "";
  std::size_t binds = kGangSize;
  bool evicts = false;
};

class Bench {
 public:
  Bench() {
    for (int i = 0; i < kNodes; ++i) {
      // The first fifth of the nodes have T4s, which all get taken. The others have A100s, and
      // their last zone stays nearly idle.
      events_.emplace_back(event::NodeChanged{
          {.name = fmt::format("node-{:04}", i),
           .cpu = MilliCpu(128'000),
           .memory = kGibibyte * 1024,
           .gpus = identical_gpus(8, i < kNodes / 5 ? "T4" : "A100"),
           .labels =
               Labels({{"rack", std::to_string(i / 40)}, {"zone", std::to_string(i / 1250)}})}});
    }
    add_queues();
    for (int i = 0; i < 8000; ++i) submit(i % kTeams, 1, "T4");
    for (int i = 0; i < 24 * kTeams; ++i) submit(i % kTeams, 1, "A100");
    step();
    // Half of the waiting pods are blocked by their queue's limit, and half by a lack of free GPUs.
    for (int i = 0; i < kWaiting; ++i) {
      submit(i % kTeams, 1 + (i / kTeams % 2), i % 2 == 0 ? "" : "T4");
    }
    step();
    std::int64_t waiting = 0;
    for (const std::int64_t count : engine_.counts().waiting) waiting += count;
    KERF_CHECK(waiting == kWaiting);
    now_ += Millis(60'000);
    step();
  }

  double median_millis(const Case& one) {
    std::vector<double> times;
    for (int round = 0; round < (one.evicts ? 3 : kRounds); ++round) {
      GangSpec spec = one.spec;
      spec.minimum = kGangSize;
      const Shared<SchedulingPolicy> scheduling(SchedulingPolicy{
          .gang = "gangs/g", .gang_spec = Shared(spec), .may_preempt = one.evicts});
      const std::size_t first = next_id_;
      for (int i = 0; i < kGangSize; ++i) {
        add_pod(one.gpus_each, one.model,
                {.name_space = "gangs",
                 .uid = fmt::format("{:036}", next_id_),
                 .scheduling = scheduling});
      }
      const auto began = std::chrono::steady_clock::now();
      const std::vector<Action> actions = engine_.step(now_, std::exchange(events_, {}));
      times.push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
              .count());

      std::size_t binds = 0;
      for (const Action& action : actions) {
        binds += std::holds_alternative<action::Bind>(action) ? 1 : 0;
        if (const auto* evict = std::get_if<action::Evict>(&action)) {
          events_.emplace_back(event::EvictionFailed{evict->pod});
        }
      }
      KERF_CHECK(binds == one.binds && events_.empty() != one.evicts);
      for (std::size_t id = first; id < next_id_; ++id) {
        events_.emplace_back(event::PodRemoved{PodId(id)});
      }
      step();
      now_ += Millis(61'000);
      step();
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

 private:
  void add_queues() {
    const auto gpus = [](std::int64_t count) { return Quantities{{QuotaKey(), 1000 * count}}; };
    for (int i = 0; i < kDepartments; ++i) {
      events_.emplace_back(event::ObjectChanged{Queue{fmt::format("department-{}", i)}});
    }
    for (int i = 0; i < kTeams; ++i) {
      const int running = i < 8000 % kTeams ? 33 : 32;
      events_.emplace_back(event::ObjectChanged{
          Queue{fmt::format("team-{}", i), fmt::format("department-{}", i % kDepartments), gpus(24),
                gpus(i % 2 == 0 ? running : 64)}});
    }
    events_.emplace_back(event::ObjectChanged{Queue{"gangs", "", gpus(9000)}});
  }

  void submit(int team, int gpus, const std::string& model) {
    add_pod(gpus, model, {.name_space = fmt::format("team-{}", team)});
  }

  void add_pod(int gpus, const std::string& model, PodConstraints constraints) {
    Pod pod{.name = fmt::format("pod-{}", next_id_),
            .request = {MilliCpu(8000) * gpus, kGibibyte * 64 * gpus, GpuDemand::whole(gpus)},
            .created = now_,
            .constraints = Shared(std::move(constraints))};
    if (!model.empty()) pod.request.models = {model};
    events_.emplace_back(event::PodPending{PodId(next_id_++), std::move(pod)});
  }

  void step() {
    do {
      for (const Action& action : engine_.step(now_, std::exchange(events_, {}))) {
        if (const auto* bind = std::get_if<action::Bind>(&action)) {
          events_.emplace_back(event::BindSucceeded{bind->pod});
        }
      }
    } while (!events_.empty() || engine_.next_step_at() == now_);
  }

  // Periodic refreshing of the waiting pods' messages is off: it is spread over many steps, and is
  // not part of the gang's cost.
  Engine engine_{
      {.node_order = NodeOrder::kByName, .count_nodes = true, .refresh_after = std::nullopt}};
  Millis now_;
  std::vector<Event> events_;
  std::size_t next_id_ = 0;
};

}  // namespace
}  // namespace kerf

int main() {
  using kerf::Case;
  const std::vector<Case> cases = {
      {"1 GPU each", 1},
      {"8 GPUs each", 8},
      {"8 GPUs each, in one zone", 8, {.topology = {.required_level = "zone"}}},
      {"8 GPUs each, in few racks, on one model",
       8,
       {.topology = {.preferred_level = "rack", .one_model = true}}},
      {"no room", 1, {}, "T4", 0},
      {"reclaims 1,024 GPUs", 1, {}, "T4", 0, true},
  };
  kerf::Bench bench;
  bool is_met = true;
  for (const Case& one : cases) {
    const double millis = bench.median_millis(one);
    fmt::print("{:<42}{:7.1f} ms\n", one.name, millis);
    is_met &= millis < kerf::kTargetMillis;
  }
  return is_met ? 0 : 1;
}
