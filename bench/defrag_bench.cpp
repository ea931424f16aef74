// Measures how many idle GPUs a defragmentation plan wins back by moving 5% of the pods, compared
// with a full repack, after a cluster's pods have been replaced five times over. Fails if a plan
// ever wins less than half of what the repack does.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/random.h"
#include "scheduler/defrag/defrag.h"
#include "scheduler/engine.h"
#include "sim/run/packing_lp.h"
#include "sim/trace/input_files.h"

namespace kerf {
namespace {

constexpr int kTurnovers = 5;
constexpr std::size_t kPercentMoved = 5;

// A cluster that is kept at a given load while random pods exit and new ones, drawn from a list,
// arrive.
class Churn {
 public:
  Churn(const std::vector<Node>& nodes, const std::vector<Pod>& pods, const std::string& policy,
        std::uint64_t seed)
      : pods_(&pods),
        random_(seed, Random::Stream::kArrivals),
        engine_({.policy = policy, .seed = seed, .keep_room_after = std::nullopt}) {
    std::vector<Event> events;
    for (const Node& node : nodes) {
      events.emplace_back(event::NodeChanged{node});
      capacity_ += gpu_capacity(node);
    }
    engine_.step(Millis(), std::move(events));
  }

  void run(int percent) {
    fill(percent);
    for (std::size_t left = kTurnovers * running_.size(); left > 0; --left) {
      std::swap(running_[random_.below(running_.size())], running_.back());
      allocated_ -= running_.back().second.total();
      engine_.step(Millis(), {event::PodRemoved{running_.back().first}});
      running_.pop_back();
      fill(percent);
    }
  }

  const PlanningContext& planning() { return engine_.planning(); }
  std::size_t pods() const { return running_.size(); }

  // Returns an upper bound from linear programming, which ignores nodes, CPU and memory. No repack
  // does better.
  std::int64_t idle_gpus_after_a_repack() const {
    PackingLp program;
    const std::size_t all = program.add_gpus(static_cast<double>(running_.size()));
    std::map<int, double> shares;
    std::int64_t idle = capacity_.count() / kWholeGpu.count();
    for (const auto& [id, gpu] : running_) {
      if (gpu.is_share()) {
        shares[program.share_row(all, gpu.each.count())] += 1;
      } else {
        idle -= gpu.count;
      }
    }
    if (shares.empty()) return idle;
    // The program maximises how many copies of all the shares fit into one GPU per running pod.
    program.add_column(1, {shares.begin(), shares.end()});
    return idle - std::llround(static_cast<double>(running_.size()) / program.upper_bound());
  }

 private:
  void fill(int percent) {
    for (int refused = 0; allocated_ * 100 < capacity_ * percent && refused < 3;) {
      Pod pod = (*pods_)[random_.below(pods_->size())];
      pod.constraints = constraints_;
      const PodId id(next_id_++);
      const GpuDemand gpu = pod.request.gpu;
      const bool is_placed = std::holds_alternative<action::Bind>(
          engine_.step(Millis(), {event::PodPending{id, std::move(pod)}}).at(0));
      engine_.step(Millis(), {is_placed ? Event(event::BindSucceeded{id}) : event::PodRemoved{id}});
      refused += is_placed ? 0 : 1;
      if (!is_placed) continue;
      running_.emplace_back(id, gpu);
      allocated_ += gpu.total();
    }
  }

  const std::vector<Pod>* pods_;
  Shared<PodConstraints> constraints_{PodConstraints{
      .scheduling = Shared(SchedulingPolicy{.controller = {"ReplicaSet", "r"}, .movable = true})}};
  Random random_;
  Engine engine_;
  MilliGpu capacity_;
  MilliGpu allocated_;
  std::vector<std::pair<PodId, GpuDemand>> running_;
  std::size_t next_id_ = 0;
};

bool meets_the_target(const std::vector<Node>& nodes, const std::vector<Pod>& pods) {
  bool is_met = true;
  fmt::print("POLICY    LOAD  SEED   PODS  REPACK WINS  MOVES  PLAN WINS  OF REPACK  SECONDS\n");
  for (const char* policy : {"kerf", "fgd", "best-fit", "random"}) {
    for (const auto& [percent, seed] : {std::pair(70, 1U), {80, 2U}, {90, 3U}}) {
      Churn churn(nodes, pods, policy, seed);
      churn.run(percent);
      const Millis began = steady_now();
      const DefragPlan plan =
          plan_defrag(churn.planning(), {.gpus = true}, {}, churn.pods() * kPercentMoved / 100);
      const std::int64_t possible = churn.idle_gpus_after_a_repack() - plan.before.gpus;
      const std::int64_t won = plan.after.gpus - plan.before.gpus;
      fmt::print("{:<8}{:5}%{:6}{:7}{:13}{:7}{:11}{:10}%{:9.2f}\n", policy, percent, seed,
                 churn.pods(), possible, plan.moves(), won,
                 100 * won / std::max<std::int64_t>(possible, 1),
                 static_cast<double>((steady_now() - began).count()) / 1000);
      is_met &= 2 * won >= possible;
    }
  }
  return is_met;
}

}  // namespace

}  // namespace kerf

int main(int argc, char** argv) {
  kerf::InputExtras extras;
  const auto nodes =
      argc == 3 ? kerf::read_nodes(argv[1], extras) : kerf::bad_input("give NODES and PODS.");
  const auto pods =
      nodes.and_then([&](const auto& /*nodes*/) { return kerf::read_pods(argv[2], extras); });
  if (!pods) fmt::print(stderr, "{}\n", pods.error().message);
  return pods && kerf::meets_the_target(*nodes, *pods) ? 0 : 1;
}
