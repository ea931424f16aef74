#include "support/fault_simulation/shrink.h"

#include <algorithm>
#include <array>
#include <utility>

namespace kerf::test {
namespace {

// Resets a field to its default, and returns whether that has changed it.
template <typename T>
bool Reset(T& field, const T& usual = {}) {
  return std::exchange(field, usual) != usual;
}

bool Lower(int& field, int least) {
  if (field <= least) return false;
  --field;
  return true;
}

using change::Submit;

// Each of these makes a job simpler, and returns false if it does not apply.
constexpr auto kSimplifications = std::to_array<bool (*)(Submit&)>({
    [](Submit& job) { return Lower(job.pods, std::max(job.spec.gang_size, 1)); },
    [](Submit& job) { return Reset(job.spec.gang) && Reset(job.spec.gang_size); },
    [](Submit& job) { return Lower(job.spec.gang_size, 2); },
    [](Submit& job) { return Reset(job.spec.in_one_zone); },
    [](Submit& job) { return Reset(job.spec.in_segments); },
    [](Submit& job) { return Reset(job.spec.rank); },
    [](Submit& job) { return Reset(job.spec.by_claim); },
    [](Submit& job) { return Reset(job.spec.by_model); },
    [](Submit& job) { return Reset(job.spec.in_instance); },
    [](Submit& job) { return !job.spec.in_instance && Reset(job.spec.milli, 1000); },
    [](Submit& job) { return Lower(job.spec.gpus, 1); },
    [](Submit& job) { return job.spec.gpus > 0 && Reset(job.spec.cores); },
    [](Submit& job) { return Reset(job.spec.batch_cpu); },
    [](Submit& job) { return Reset(job.spec.host_port); },
    [](Submit& job) { return Reset(job.spec.queue); },
    [](Submit& job) { return Lower(job.spec.priority, 0); },
    [](Submit& job) { return Reset(job.spec.guarded); },
    [](Submit& job) { return Reset(job.spec.rule); },
    [](Submit& job) { return Reset(job.spec.rule.by_zone); },
    [](Submit& job) { return Reset(job.spec.app); },
    [](Submit& job) { return !job.spec.is_foreign && Reset(job.spec.only_node); },
    [](Submit& job) { return Reset(job.spec.is_service); },
    [](Submit& job) { return Reset(job.spec.is_reusable); },
    [](Submit& job) { return Reset(job.spec.run_seconds); },
    [](Submit& job) { return Reset(job.spec.begins_in_seconds); },
    [](Submit& job) { return Reset(job.spec.notice_seconds); },
    [](Submit& job) { return Reset(job.grace_seconds, Submit().grace_seconds); },
});

constexpr auto kSimplerQueues = std::to_array<bool (*)(StoredQueue&)>({
    [](StoredQueue& queue) { return Reset(queue.max_run_seconds); },
    [](StoredQueue& queue) { return Reset(queue.budget_gpu_seconds); },
    [](StoredQueue& queue) { return Reset(queue.idle_action); },
});

class Shrinker {
 public:
  Shrinker(Scenario scenario, Failure::Kind kind) : best_(std::move(scenario)), kind_(kind) {}

  Scenario run() && {
    while (std::exchange(has_shrunk_, false)) {
      simplify_settings();
      for (std::size_t run = best_.steps.size() / 2; run > 1; run /= 2) drop_steps(run);
      drop_steps(1);
      for (std::size_t i = 0; i < best_.steps.size(); ++i) simplify_step(i);
    }
    return std::move(best_);
  }

 private:
  // Keeps the edit if it changes the scenario and that still fails.
  bool attempt(const std::function<bool(Scenario&)>& edit) {
    Scenario edited = best_;
    if (!edit(edited)) return false;
    // Any edit shifts the network's random faults, so other seeds get a chance to hit the spot.
    for (int seeds = edited.has_network_faults ? 8 : 1; seeds > 0; --seeds, ++edited.seed) {
      const std::optional<Failure> failure = FailureOf(edited);
      if (!failure || failure->kind != kind_) continue;
      best_ = std::move(edited);
      has_shrunk_ = true;
      return true;
    }
    return false;
  }

  void simplify_settings() {
    attempt([](Scenario& one) { return Reset(one.has_network_faults); });
    attempt([](Scenario& one) { return Reset(one.has_standby); });
    attempt([](Scenario& one) { return Reset(one.options.keep_room_after); });
    attempt([](Scenario& one) { return Reset(one.options.min_run_time); });
    attempt([](Scenario& one) { return Reset(one.options.preempts_for_fair_share); });
    attempt([](Scenario& one) { return Reset(one.quiet_time, Scenario().quiet_time); });
  }

  // Tries to drop each run of this many steps. The later steps keep their times.
  void drop_steps(std::size_t run) {
    for (std::size_t first = 0; first + run <= best_.steps.size();) {
      const auto drop = [&](Scenario& one) {
        auto step = one.steps.begin() + static_cast<std::ptrdiff_t>(first);
        for (std::size_t i = 0; i < run; ++i) {
          const Millis delay = step->delay;
          step = one.steps.erase(step);
          if (step != one.steps.end()) step->delay += delay;
        }
        return true;
      };
      if (!attempt(drop)) first += run;
    }
  }

  void simplify_step(std::size_t index) {
    for (const Millis delay : {Millis(), Millis(1000), Millis(5000), Millis(20'000)}) {
      attempt([&](Scenario& one) { return std::exchange(one.steps[index].delay, delay) > delay; });
    }
    attempt([index](Scenario& one) {
      auto* node = std::get_if<change::AddNode>(&one.steps[index].change);
      return node != nullptr && Lower(node->gpus, 1);
    });
    for (const auto simplify : kSimplerQueues) {
      attempt([&](Scenario& one) {
        auto* queue = std::get_if<change::AddQueue>(&one.steps[index].change);
        return queue != nullptr && simplify(queue->amounts);
      });
    }
    for (const auto simplify : kSimplifications) {
      attempt([&](Scenario& one) {
        auto* job = std::get_if<Submit>(&one.steps[index].change);
        return job != nullptr && simplify(*job);
      });
    }
  }

  Scenario best_;
  Failure::Kind kind_;
  bool has_shrunk_ = true;
};

}  // namespace

Scenario Shrink(Scenario scenario, Failure::Kind kind) {
  return Shrinker(std::move(scenario), kind).run();
}

}  // namespace kerf::test
