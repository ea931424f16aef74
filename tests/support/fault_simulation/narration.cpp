#include "support/fault_simulation/narration.h"

#include <array>
#include <vector>

#include <fmt/format.h>

#include "base/overloaded.h"
#include "base/text.h"

namespace kerf::test {
namespace {

// A list of phrases, of which only those that apply are kept.
class Phrases {
 public:
  template <typename... Args>
  void add(bool applies, fmt::format_string<Args...> format, Args&&... args) {
    if (applies) phrases_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  std::string text() const { return fmt::format("{}", fmt::join(phrases_, ", ")); }

 private:
  std::vector<std::string> phrases_;
};

std::string DescribeQueue(const change::AddQueue& one) {
  const StoredQueue& queue = one.amounts;
  Phrases phrases;
  phrases.add(true, "guarantee {}, limit {}", queue.guarantee, queue.limit);
  phrases.add(queue.max_run_seconds > 0, "maxRunTime {} s", queue.max_run_seconds);
  phrases.add(queue.budget_gpu_seconds > 0, "a budget of {} GPU-seconds", queue.budget_gpu_seconds);
  phrases.add(!queue.idle_action.empty(), "idle pods: {}", queue.idle_action);
  return fmt::format("add queue {}: {}", one.queue, phrases.text());
}

std::string DescribeSubmit(const change::Submit& submit) {
  constexpr std::array kRules = {"", "affinity to", "anti-affinity to", "spread over"};
  const PodSpec& spec = submit.spec;
  const PodRule& rule = spec.rule;
  const bool has_controller = !spec.is_reservation && !spec.is_foreign;
  Phrases phrases;
  phrases.add(spec.is_reservation, "a {}reservation for app={}",
              spec.is_reusable ? "reusable " : "", spec.owner_app);
  phrases.add(spec.is_foreign, "a foreign pod");
  phrases.add(has_controller, "a {} of {}", spec.is_service ? "service" : "Job",
              count_of(static_cast<std::size_t>(submit.pods), "pod"));
  phrases.add(!spec.gang.empty(), "gang size {}{}", spec.gang_size,
              spec.in_one_zone ? " in one zone" : "");
  phrases.add(spec.in_segments, "segments of {} in one zone", 2);
  phrases.add(spec.rank.has_value(), "ranks from {}", spec.rank.value_or(0));
  phrases.add(spec.gpus > 0, "{} {}{}", spec.gpu_amount(), spec.gpu_resource(),
              spec.by_claim ? " by claim" : "");
  phrases.add(spec.in_instance, "in a MIG instance");
  phrases.add(spec.cores > 0, "{} cpu", spec.cores);
  phrases.add(spec.batch_cpu > 0, "{} batch-cpu", spec.batch_cpu);
  phrases.add(spec.host_port, "a host port");
  phrases.add(!spec.queue.empty(), "queue {}", spec.queue);
  phrases.add(spec.priority > 0, "priority {}", spec.priority);
  phrases.add(spec.guarded, "under the budget");
  phrases.add(!spec.app.empty(), "app={}", spec.app);
  phrases.add(rule.kind != PodRule::Kind::kNone, "{} {} app={} by {}",
              rule.is_preferred ? "preferred" : "required",
              kRules.at(static_cast<std::size_t>(rule.kind)), rule.app,
              rule.by_zone ? "zone" : "node");
  phrases.add(!spec.only_node.empty(), "on {}", spec.only_node);
  phrases.add(spec.run_seconds > 0, "{} {} s", spec.is_reservation ? "lifetime" : "run time",
              spec.run_seconds);
  phrases.add(spec.begins_in_seconds > 0, "begins in {} s", spec.begins_in_seconds);
  phrases.add(spec.notice_seconds > 0, "notice {} s", spec.notice_seconds);
  phrases.add(submit.grace_seconds != change::Submit().grace_seconds, "grace {} s",
              submit.grace_seconds);
  return fmt::format("create {}: {}", submit.job, phrases.text());
}

}  // namespace

std::string DescribeSettings(const Scenario& scenario) {
  const EngineOptions& options = scenario.options;
  Phrases phrases;
  phrases.add(true, "{}", scenario.has_standby ? "two replicas" : "one replica");
  phrases.add(scenario.has_network_faults, "faults of the network and the processes");
  phrases.add(
      true, "--keep-room-after {}",
      options.keep_room_after ? fmt::format("{}ms", options.keep_room_after->count()) : "never");
  phrases.add(options.min_run_time > Millis(), "--min-run-time {}ms", options.min_run_time.count());
  phrases.add(!options.preempts, "--preempt=false");
  phrases.add(options.preempts_for_fair_share, "--preempt-for-fair-share");
  return phrases.text();
}

std::string Describe(const Change& change) {
  static constexpr std::array kHealths = {"is healthy", "turns unhealthy", "vanishes"};
  return std::visit(
      Overloaded{
          [](const change::AddNode& one) {
            return fmt::format("add {}: {} GPUs, zone {}{}", one.node, one.gpus, one.zone,
                               one.has_mig ? ", with MIG" : "");
          },
          [](const change::SetNodePresent& one) {
            return fmt::format("{} the Node {}", one.is_there ? "restore" : "delete", one.node);
          },
          [](const change::SetGpu& one) {
            return fmt::format("GPU {} of {} {}", one.gpu, one.node,
                               kHealths.at(static_cast<std::size_t>(one.health)));
          },
          [](const change::SetCores& one) {
            return fmt::format("{} now has {} cpu", one.node, one.cores);
          },
          [](const change::Measure& one) {
            return fmt::format("{} measures {} batch-cpu", one.node, one.batch_cpu);
          },
          [](const change::AddQueue& one) { return DescribeQueue(one); },
          [](const change::Checkpoint& one) { return one.job + " saves a checkpoint"; },
          [](const change::SetIdle& one) {
            return one.job + (one.is_idle ? " goes idle" : " uses its GPUs");
          },
          [](const change::Maintain& one) {
            return fmt::format("maintenance of {} in {} s, for {} s", one.node, one.in_seconds,
                               one.for_seconds);
          },
          [](const change::SetBudget& one) {
            return fmt::format("the budget lets {} terminate at a time", one.at_a_time);
          },
          [](const change::Submit& one) { return DescribeSubmit(one); },
          [](const change::Delete& one) { return "delete " + one.job; },
          [](const change::KillPod& one) { return fmt::format("a pod of {} dies", one.job); },
          [](const change::Migrate& one) {
            return fmt::format("migrate a pod of {} to {}", one.job, one.node);
          },
          [](const change::StopLeader& one) {
            return fmt::format("{} the leader", one.kill ? "kill" : "stop");
          },
          [](const change::Outage& one) { return fmt::format("an outage of {} s", one.seconds); },
          [](const change::Settle& /*settle*/) { return std::string("faults stop"); }},
      change);
}

std::string Describe(const SimulatedStore::Record& record) {
  using Kind = SimulatedStore::Record::Kind;
  const StoredPod& pod = record.pod;
  switch (record.kind) {
    case Kind::kBound:
      return fmt::format("{} is bound to {}{}{}{}{}", record.name, pod.node,
                         pod.gpus.empty() ? "" : ", GPU ", fmt::join(pod.gpus, " and "),
                         pod.eighths != 0 ? fmt::format(", eighths {:08b}", pod.eighths) : "",
                         pod.has_a_reservation() ? ", on a reservation" : "");
    case Kind::kEvicted:
      return record.name + " is evicted" +
             (pod.evict_at ? ", after a warning: " + pod.evict_cause : "");
    case Kind::kMigrated:
      return record.name + " is evicted by its migration";
    case Kind::kRefused:
      return record.name + " is refused by its kubelet";
    case Kind::kEnded:
      break;
  }
  return fmt::format("{} is {}", record.name, pod.phase);
}

}  // namespace kerf::test
