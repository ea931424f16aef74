#include <algorithm>
#include <array>
#include <random>

#include <unistd.h>

#include "cli/daemon.h"
#include "controlplane/scheduler/main_loop.h"
#include "kerf/cluster_flags.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/sharing_flags.h"
#include "kerf/workload_flags.h"
#include "sim/trace/input_files.h"

namespace kerf {
namespace {

// Returns a name for this process in leader election. The random suffix tells restarts apart.
std::string make_lease_identity() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}_{:08x}", host.data(), std::random_device()());
}

class Schedule final : public Command {
 public:
  void declare(Flags& flags) override {
    cluster_.declare(flags);
    flags.group("Placement");
    flags.choice("--policy", live_policy_names(), options_.driver.engine.policy,
                 "The scoring policy, which chooses among the nodes that a pod fits on.");
    flags.text("--mix", "FILE", mix_,
               "A list of pods that the policy should expect as the typical workload. By default, "
               "this is learned from the cluster's pods.");
    flags.number("--seed", 0, Flags::kNoLimit, options_.driver.engine.seed,
                 "The seed for the policy `random`.");
    workloads_.declare(flags);
    sharing_.declare(flags);
    declare_usage_flags(flags);
    declare_autoscaler_flags(flags);
    flags.group("Volcano");
    flags.toggle("--enqueue-volcano-groups", options_.driver.enqueues_volcano_groups,
                 "Set a Volcano PodGroup to the phase Inqueue if its job names Kerf as the "
                 "scheduler, so that the job's pods are created.");
    flags.toggle("--enqueue-all-volcano-groups", options_.driver.enqueues_all_volcano_groups,
                 "Set Volcano PodGroups to Inqueue whichever scheduler their jobs name. Use this "
                 "only where Volcano's scheduler does not run.");
    declare_leader_election_flags(flags);
    daemon_.declare(flags);
    flags.text(
        "--listen", "HOST:PORT", listen_,
        "Serve /healthz, /readyz and /metrics on this address. By default, nothing is served.");
    flags.toggle(
        "--forecast", forecasts_,
        "Learn how long jobs run and wait, and tell each waiting pod when it is likely to start.");
    flags.toggle(
        "--accounting", options_.driver.keeps_accounts,
        "Publish a metric series for each pod with GPUs, from which `kerf accounting` works.");
    flags.number("--events-per-second", 0, 1'000'000, events_per_second_,
                 "The most Kubernetes Events to write in a second, or 0 for no limit.");
    flags.text("--journal", "FOLDER", journal_,
               "Record every event and decision in this folder, for `kerf journal` to replay. By "
               "default, no journal is kept.");
    flags.number("--journal-mib", 1, 2048, journal_mebibytes_,
                 "The most disk space that the journal may use, in MiB.");
    flags.example("Schedule the cluster of the current kubeconfig context, and serve metrics.",
                  "kerf scheduler --listen :8080");
    flags.example("Run a single replica that never preempts, and keep a journal.",
                  "kerf scheduler --leader-elect=false --preempt=false --journal journal");
  }

  Result<> run() override {
    if (!mix_.empty()) {
      InputExtras extras;
      options_.driver.engine.mix = KERF_TRY(read_pods(mix_, extras).map(mix_of));
      print_warnings(extras.warnings);
    }
    options_.driver.workload_kinds = KERF_TRY(workloads_.kinds());
    options_.driver.forecasts = forecasts_;
    lease_.candidate = make_lease_identity();
    lease_.duration = Millis(1000 * static_cast<std::int64_t>(lease_seconds_));
    if (leader_elect_) options_.lease = lease_;
    options_.driver.config_maps = {lease_.name_space, lease_.name};
    KERF_TRY(sharing_.apply_to(options_.driver.engine));
    if (autoscaler_ != "none") {
      using enum AutoscalerOptions::Mode;
      options_.driver.autoscaler = {
          autoscaler_ == "stand-in-pods" ? kStandInPods : kProvisioningRequests,
          lease_.name_space,
          {static_cast<std::int64_t>(max_gpus_), static_cast<std::int64_t>(max_asked_)}};
    }
    options_.events_per_second = static_cast<std::int64_t>(events_per_second_);
    if (is_load_aware_) {
      const auto statistic =
          std::ranges::find(kStatisticNames, statistic_) - kStatisticNames.begin();
      options_.driver.engine.load_rules = {static_cast<int>(hot_cpu_percent_),
                                           static_cast<int>(hot_memory_percent_),
                                           static_cast<Statistic>(statistic)};
    }
    if (!journal_.empty()) {
      options_.driver.journal = {journal_, journal_mebibytes_ << 20};
      KERF_TRY(Journal::prepare(*options_.driver.journal));
    }
    ClusterAccess access = KERF_TRY(cluster_.access());

    const std::atomic<bool>& stop = daemon_.start();
    StatusPage page;
    std::optional<HttpServer> server;
    if (!listen_.empty()) server = KERF_TRY(page.serve(listen_));
    run_scheduler(std::move(access), std::move(options_), page, stop);
    return {};
  }

 private:
  void declare_usage_flags(Flags& flags) {
    flags.group("Measured load");
    flags.toggle(
        "--load-aware", is_load_aware_,
        "Keep pods off nodes whose measured load is high. The agents must run with --measure.");
    flags.number("--hot-cpu-percent", 1, 100, hot_cpu_percent_,
                 "With --load-aware, the percentage of its allocatable CPU above which a node's "
                 "load is high.");
    flags.number("--hot-memory-percent", 1, 100, hot_memory_percent_,
                 "With --load-aware, the percentage of its allocatable memory above which a node's "
                 "load is high.");
    flags.choice("--load-statistic", {kStatisticNames.begin(), kStatisticNames.end()}, statistic_,
                 "With --load-aware, the statistic of the agent's recent samples that counts as a "
                 "node's load.");
    flags.toggle("--tiers", options_.driver.manages_tiers,
                 "Advertise on each Node the mid and batch capacity that its agent reclaims, and "
                 "evict the pods of those tiers that the agent names.");
  }

  void declare_autoscaler_flags(Flags& flags) {
    flags.group("Autoscaling");
    flags.choice("--autoscaler", {"none", "stand-in-pods", "provisioning-request"}, autoscaler_,
                 "How to ask Cluster Autoscaler or Karpenter for nodes: not at all, through a "
                 "stand-in pod for each node, or through a ProvisioningRequest for each gang and "
                 "stand-in pods for the rest. These are created in the namespace of the Lease.");
    flags.number("--autoscaler-max-gpus", 0, NodeGroup::kNoLimit, max_gpus_,
                 "Ask for no node that would bring the cluster above this many GPUs.");
    flags.number("--autoscaler-max-asked", 1, 10'000, max_asked_,
                 "The most nodes to be asked for at one time.");
  }

  void declare_leader_election_flags(Flags& flags) {
    flags.group("Leader election");
    flags.toggle("--leader-elect", leader_elect_,
                 "Bind pods only while holding a Lease. If this is off, run only one replica, "
                 "because two could allocate the same GPU.");
    flags.text("--lease-namespace", "NAME", lease_.name_space,
               "The namespace of the Lease and of the scheduler's ConfigMaps.");
    flags.text("--lease-name", "NAME", lease_.name,
               "The name of the Lease, and the prefix of the ConfigMaps' names.");
    flags.number("--lease-seconds", 2, 3600, lease_seconds_,
                 "How long a standby waits before it takes over from a leader that has stopped "
                 "renewing the Lease.");
  }

  ClusterFlags cluster_;
  WorkloadFlags workloads_;
  SharingFlags sharing_;
  Daemon daemon_;
  std::string mix_;
  std::string listen_;
  bool is_load_aware_ = false;
  std::uint64_t hot_cpu_percent_ = 65;
  std::uint64_t hot_memory_percent_ = 95;
  std::string statistic_ = "mean";
  std::string journal_;
  std::uint64_t journal_mebibytes_ = 512;
  std::string autoscaler_ = "none";
  std::uint64_t max_gpus_ = 1'000'000;
  std::uint64_t max_asked_ = AutoscalerLimits().max_asked;
  bool forecasts_ = true;
  bool leader_elect_ = true;
  LeaseOptions lease_;
  std::uint64_t lease_seconds_ = 15;
  std::uint64_t events_per_second_ = 100;
  SchedulerOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_scheduler_command() { return std::make_unique<Schedule>(); }

}  // namespace kerf
