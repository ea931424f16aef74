#include "node/colocation/colocator.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <utility>

#include <sys/utsname.h>

#include "k8s/client/api_client.h"
#include "node/colocation/cpu_burst.h"
#include "node/colocation/summariser.h"
#include "node/colocation/tier_enforcer.h"
#include "node/colocation/usage_writer.h"

namespace kerf {
namespace {

constexpr Millis kEnforcementInterval{1000};
// The history is reread only this often, since reading a day of it costs as much as several
// samples.
constexpr std::int64_t kSamplesBetweenHistoryReads = 8;

}  // namespace

class Colocator::Loop {
 public:
  Loop(Colocator& owner, ClusterAccess access)
      : owner_(&owner),
        options_(&owner.options_),
        api_(std::move(access)),
        cgroups_(options_->cgroup_root),
        meter_(cgroups_, options_->proc_root),
        history_(options_->history, options_->history_bytes),
        summariser_(*options_),
        tier_enforcer_(*options_, cgroups_, meter_),
        // CpuBurst runs even with bursts turned off, to undo those of an earlier run.
        cpu_burst_(api_, cgroups_,
                   std::filesystem::path(options_->history).replace_filename("bursts.json"),
                   options_->burst_percent),
        writer_(api_, options_->interval * 2) {}

  void run(const std::stop_token& stop) {
    Millis next_sample;
    for (Millis next_round; !stop.stop_requested();
         api_.poll(std::max(next_round - steady_now(), Millis()))) {
      const Millis now = steady_now();
      if (now < next_round) continue;
      next_round = std::max(next_round, now - Millis(500)) + kEnforcementInterval;
      const auto node = with_lock([this] { return owner_->node_; });
      if (!node) continue;
      if (now + Millis(500) >= next_sample) {
        next_sample = now + options_->interval;
        take_sample(*node);
      }
      std::vector<std::string> victims = options_->tiers
                                             ? tier_enforcer_.enforce(node->pods, node->allocatable)
                                             : std::vector<std::string>();
      if (!summary_) continue;
      summary_->to_evict = std::move(victims);
      writer_.write_if_due(*summary_, node->allocatable, node->uid);
    }
  }

 private:
  template <typename Read>
  auto with_lock(Read read) const -> decltype(read()) {
    const std::scoped_lock lock(owner_->mutex_);
    return read();
  }

  void take_sample(const NodeView& node) {
    const auto gpu_processes = with_lock([this] {
      return steady_now() < owner_->gpus_read_at_ + (options_->interval * 3)
                 ? owner_->gpu_processes_
                 : std::nullopt;
    });
    const Readings readings = meter_.read(node.pods, gpu_processes);
    if (!readings.node) return;
    cpu_burst_.act_on(readings, node.allocatable);
    summariser_.add(readings);
    // If the history cannot be updated, its stale peaks must not go on promising capacity.
    if (!problem_.check(update_history(readings, node), "the history has a gap")) {
      summariser_.set_past({});
    }
    summary_ = summariser_.summary(node.allocatable);
    summary_->name = owner_->node_name_;
    summary_->measured_at = wall_now();
  }

  Result<> update_history(const Readings& readings, const NodeView& node) {
    KERF_TRY(history_.add(wall_now(), readings.by_subject()));
    if (samples_++ % kSamplesBetweenHistoryReads != 0) return {};
    summariser_.set_past(KERF_TRY(history_.recent_past()));
    utsname system{};
    uname(&system);
    std::map<std::string, std::string> facts = with_lock([this] { return owner_->facts_; });
    facts.insert({{"node", owner_->node_name_},
                  {"kernel", system.release},
                  {"cgroup_version", std::to_string(cgroups_.version())},
                  {"perf_counters", meter_.has_perf_counters() ? "true" : "false"},
                  {"allocatable_cpu_milli", std::to_string(node.allocatable.cpu.count())},
                  {"allocatable_memory_bytes", std::to_string(node.allocatable.memory.count())},
                  {"sample_seconds", std::to_string(options_->interval.count() / 1000)}});
    return history_.set_facts(facts);
  }

  Colocator* owner_;
  const ColocationOptions* options_;
  ApiClient api_;
  Cgroups cgroups_;
  PodMeter meter_;
  History history_;
  Summariser summariser_;
  TierEnforcer tier_enforcer_;
  CpuBurst cpu_burst_;
  UsageWriter writer_;
  std::optional<NodeLoad> summary_;
  std::int64_t samples_ = 0;
  RecurringProblem problem_;
};

Colocator::Colocator(ColocationOptions options, ClusterAccess access, std::string node_name)
    : options_(std::move(options)),
      node_name_(std::move(node_name)),
      thread_([this, access = std::move(access)](const std::stop_token& stop) {
        Loop(*this, access).run(stop);
      }) {}

void Colocator::set_node(NodeView node) {
  const std::scoped_lock lock(mutex_);
  node_ = std::make_shared<const NodeView>(std::move(node));
}

void Colocator::set_gpu_processes(std::optional<std::vector<GpuProcess>> processes) {
  const std::scoped_lock lock(mutex_);
  gpu_processes_ = std::move(processes);
  gpus_read_at_ = steady_now();
}

void Colocator::set_facts(std::map<std::string, std::string> facts) {
  const std::scoped_lock lock(mutex_);
  facts_ = std::move(facts);
}

}  // namespace kerf
