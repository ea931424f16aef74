#include <cmath>
#include <optional>
#include <tuple>

#include "scheduler/scoring/policies/kerf/host_needs.h"
#include "scheduler/scoring/policies/kerf/leftover_waste.h"
#include "scheduler/scoring/policies/kerf/mig_waste.h"
#include "scheduler/scoring/policies/kerf/scarcity.h"
#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

// The weight of each kind of loss, relative to a thousandth of a GPU that is lost as an unusable
// leftover. The weights are the same for every workload; docs/reference/policies.md says how they
// were found.
constexpr double kShortOfCpu = 0.17;
constexpr double kShortOfMemory = 0.4;
constexpr double kShortOfWhatIsScarce = 0.35;
constexpr double kOutOfReach = 0.17;
constexpr double kKeptForLargePods = 0.028;
constexpr double kScarceModel = 0.5;
constexpr double kDepletedModel = 0.15;
constexpr double kOpeningAGpu = 25;
// These two apply in proportion to the turnover: if pods leave, a nearly empty node may become
// idle.
constexpr double kNearlyEmpty = 0.8;
constexpr double kScarceCpuTogether = 0.35;
// Losses this close are a tie, and ties fill the first nodes first. That keeps other nodes whole,
// and keeps nodes alike, which makes the index fast.
constexpr double kTie = 30;

// The default policy. It puts a pod where it leaves the least GPU that the expected pods could not
// use.
class Kerf final : public ScoringPolicy {
 public:
  bool depends_on_free_capacity() const override { return true; }

  void prepare(const Epoch& epoch) override {
    const SupplyAndDemand& supply_and_demand = supply_and_demand_.emplace(epoch);
    per_largest_node_ = 1 / static_cast<double>(epoch.scale.gpu.count());
    turnover_ = epoch.turnover;
    needs_.emplace(supply_and_demand);
    scarcity_ = Scarcity::in(supply_and_demand);
    cpu_weight_ = kShortOfCpu + (kShortOfWhatIsScarce * scarcity_.cpu * scarcity_.cpu);
    memory_weight_ = kShortOfMemory + (kShortOfWhatIsScarce * scarcity_.memory * scarcity_.memory);
    leftover_waste_ = leftover_waste(supply_and_demand);
    for (std::size_t room = 0; room < kHundredths; ++room) leftover_waste_[room] += kOpeningAGpu;
    mig_waste_.clear();
    for (const auto& [profiles, counts] : supply_and_demand.instances) {
      mig_waste_.push_back(counts.empty() ? MigWaste() : MigWaste(*profiles, counts));
    }
  }

  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& /*epoch*/) const override {
    HostRoom before{0, static_cast<double>(node.free_cpu.count()),
                    static_cast<double>(node.free_memory.count()), node.idle_gpus};
    std::int64_t room = 0;
    for (const GpuState& gpu : node.gpus) room += supply_and_demand_->room_of(gpu);
    before.gpu = static_cast<double>(room);
    HostRoom after = before;
    after.cpu -= static_cast<double>(pod.cpu.count());
    after.memory -= static_cast<double>(pod.memory.count());

    double loss = 0;
    const double breaking =
        pod.gpu.is_share() && node.idle_gpus > 1 ? loss_by_an_idle_gpu(after) : 0;
    GpuSet chosen;
    for (int missing = pod.gpu.count; missing > 0; --missing) {
      const GpuChoice best = cheapest_gpu(node, pod, chosen, breaking);
      chosen.insert(best.position);
      loss += best.loss;
      after.gpu -= static_cast<double>(best.taken);
      after.idle_gpus -= node.gpus[best.position].free == kWholeGpu ? 1 : 0;
    }
    loss += loss_on_host(after) - loss_on_host(before);
    return {static_cast<std::int64_t>(std::floor(0.5 - (loss / kTie))), chosen};
  }

 private:
  struct GpuChoice {
    std::size_t position = 0;
    std::int64_t taken = 0;
    double loss = 0;
  };

  double loss_on_host(const HostRoom& room) const {
    return (cpu_weight_ * needs_->short_of_cpu(room)) +
           (memory_weight_ * needs_->short_of_memory(room)) +
           (kOutOfReach * needs_->out_of_reach(room)) -
           (kKeptForLargePods * needs_->kept_for_large_pods(room)) - worth_of_emptiness(room);
  }

  // The worth grows faster than the free room does, so pods gather on the fuller nodes.
  double worth_of_emptiness(const HostRoom& room) const {
    if (turnover_ == 0) return 0;
    const double emptiness = room.gpu * per_largest_node_;
    const double served = needs_->gpu_served_by(room.cpu, 2 / per_largest_node_);
    return turnover_ * served *
           ((kNearlyEmpty * emptiness * emptiness) +
            (kScarceCpuTogether * scarcity_.cpu * scarcity_.cpu * served * per_largest_node_));
  }

  double loss_by_an_idle_gpu(HostRoom room) const {
    const double before = needs_->kept_for_large_pods(room);
    --room.idle_gpus;
    return kKeptForLargePods * (before - needs_->kept_for_large_pods(room));
  }

  GpuChoice cheapest_gpu(const NodeState& node, const Shape& pod, GpuSet chosen,
                         double breaking) const {
    GpuChoice best;
    const GpuState* last_tried = nullptr;
    std::optional<std::tuple<double, MilliGpu, std::int32_t, SliceUse>> best_rank;
    for (std::size_t position = 0; position < node.gpus.size(); ++position) {
      const GpuState& gpu = node.gpus[position];
      if (!pod.can_use(gpu) || chosen.contains(position) ||
          (last_tried != nullptr && gpu == *last_tried)) {
        continue;
      }
      last_tried = &gpu;
      const std::size_t model = gpu.model.index();
      const std::int64_t room = supply_and_demand_->room_of(gpu);
      const MigProfile* profile = pod.profile_on(gpu.model);
      const std::int64_t left = supply_and_demand_->room_of(
          {gpu.model, gpu.free_mebibytes - pod.mebibytes_by_model[model],
           gpu.free - (profile != nullptr ? profile->part() : pod.gpu.each)});
      const double model_weight =
          (kScarceModel * scarcity_.models[model]) + (kDepletedModel * scarcity_.depletion[model]);
      const double waste = profile != nullptr
                               ? mig_waste_[model].loss_by(*profile, gpu.instances.used()) +
                                     (gpu.instances.empty() ? kOpeningAGpu : 0)
                               : leftover_waste_[static_cast<std::size_t>(left / 10)] -
                                     leftover_waste_[static_cast<std::size_t>(room / 10)];
      const double loss = waste + (model_weight * static_cast<double>(room - left));
      // Ties are broken by the GPU's state, since the score may not depend on the order of the
      // GPUs.
      const std::tuple rank(loss + (gpu.free == kWholeGpu ? breaking : 0), gpu.free,
                            gpu.free_mebibytes, gpu.instances);
      if (best_rank && *best_rank <= rank) continue;
      best_rank = rank;
      best = {position, room - left, loss};
    }
    return best;
  }

  std::optional<SupplyAndDemand> supply_and_demand_;
  std::optional<HostNeeds> needs_;
  Scarcity scarcity_;
  double turnover_ = 0;
  double per_largest_node_ = 0;
  double cpu_weight_ = 0;
  double memory_weight_ = 0;
  ByHundredths leftover_waste_{};
  std::vector<MigWaste> mig_waste_;  // By ModelId.
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_kerf(std::uint64_t /*seed*/) {
  return std::make_unique<Kerf>();
}

}  // namespace kerf
