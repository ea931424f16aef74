#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include <unistd.h>

#include "cli/daemon.h"
#include "controlplane/scheduler/main_loop.h"
#include "kerf/cluster_flags.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/sharing_flags.h"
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
    flags.choice("--policy", policy_names(), options_.driver.engine.policy,
                 "How to choose among the nodes that fit");
    flags.text("--mix", "FILE", mix_,
               "The pods that the policy should expect; by default, those seen");
    flags.number("--seed", 0, std::numeric_limits<std::uint64_t>::max(),
                 options_.driver.engine.seed, "The seed of the policy `random`");
    flags.text("--listen", "HOST:PORT", listen_, "Serve /healthz, /readyz and /metrics there");
    flags.toggle("--leader-elect", leader_elect_,
                 "Bind only while holding a Lease. With =false, run one replica only");
    flags.text("--lease-namespace", "NAME", lease_.name_space, "The Lease's namespace");
    flags.text("--lease-name", "NAME", lease_.name, "The Lease's name");
    flags.number("--lease-seconds", 2, 3600, lease_seconds_,
                 "How long a standby waits for a silent leader");
    flags.number("--events-per-second", 0, 1'000'000, events_per_second_,
                 "The most events to write; 0 for no limit");
    flags.text("--journal", "FOLDER", journal_, "Keep a journal there, for kerf journal to replay");
    flags.number("--journal-mib", 1, 2048, journal_mebibytes_, "The most that it takes");
    flags.toggle("--load-aware", is_load_aware_, "Keep pods off nodes whose measured load is high");
    flags.number("--hot-cpu-percent", 1, 100, hot_cpu_percent_, "Of a node's allocatable");
    flags.number("--hot-memory-percent", 1, 100, hot_memory_percent_, "Likewise");
    flags.choice("--load-statistic", {kStatisticNames.begin(), kStatisticNames.end()}, statistic_,
                 "Of the agent's recent samples");
    flags.toggle("--tiers", options_.driver.manages_tiers,
                 "Advertise the mid and batch capacity that agents reclaim");
    sharing_.declare(flags);
    flags.toggle("--enqueue-volcano-groups", options_.driver.enqueues_volcano_groups,
                 "Set a Volcano PodGroup to Inqueue if its job names Kerf as the scheduler");
    flags.toggle("--enqueue-all-volcano-groups", options_.driver.enqueues_all_volcano_groups,
                 "Do that whatever the job names, in a cluster without Volcano's scheduler");
    daemon_.declare(flags);
  }

  Result<> run() override {
    if (!mix_.empty()) {
      InputExtras extras;
      options_.driver.engine.mix = KERF_TRY(read_pods(mix_, extras).map(mix_of));
      print_warnings(extras.warnings);
    }
    lease_.candidate = make_lease_identity();
    lease_.duration = Millis(1000 * static_cast<std::int64_t>(lease_seconds_));
    if (leader_elect_) options_.lease = lease_;
    options_.driver.config_maps = {lease_.name_space, lease_.name};
    KERF_TRY(sharing_.apply_to(options_.driver.engine));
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
  ClusterFlags cluster_;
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
  bool leader_elect_ = true;
  LeaseOptions lease_;
  std::uint64_t lease_seconds_ = 15;
  std::uint64_t events_per_second_ = 100;
  SchedulerOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_scheduler_command() { return std::make_unique<Schedule>(); }

}  // namespace kerf
