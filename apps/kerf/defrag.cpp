#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "cli/daemon.h"
#include "infra/metrics/status_page.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/sharing_flags.h"
#include "tools/autoscale/scale_down.h"
#include "tools/explain/defrag_report.h"
#include "tools/operate/migrator.h"

namespace kerf {
namespace {

class Defrag final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.group("Planning");
    flags.choice("--goal", {"pods", "gpus", "all", "racks"}, goal_,
                 "What to move pods for: `pods` makes room for waiting pods, `gpus` also empties "
                 "shared GPUs, and `all` also empties all GPUs of a node. `racks` makes room for "
                 "waiting pods, and then empties whole racks. Every goal also empties the nodes "
                 "that the scheduler has marked as draining for an autoscaler.");
    flags.toggle("--relieve", rebalances_load_,
                 "Also move pods off nodes whose measured load is high.");
    flags.text("--max-moves", "N|N%", max_moves_,
               "The most moves in one plan, as a number or as a percentage of the running pods. A "
               "percentage above zero allows at least 10.");
    flags.toggle(
        "--assume-movable", rules_.assumes_movable,
        "Also plan moves for other schedulers' pods, and for pods that would need the annotation "
        "kerf.dev/movable, such as those of Jobs. It cannot be combined with --apply.");
    flags.toggle(
        "--change-models", rules_.changes_models,
        "Let a pod move to any GPU model that it accepts, instead of keeping its current model.");
    flags.text("--rest", "TIME", cooldown_,
               "The cooldown: how long a moved pod is left alone, as are all pods of a controller "
               "after a failed move.");
    flags.group("Migration");
    flags.toggle("--apply", applies_,
                 "Carry out the plan, one move at a time. Each move evicts a pod.");
    flags.number("--moves-per-minute", 1, 600, moves_per_minute_,
                 "The most moves to start in a minute.");
    flags.text("--timeout", "TIME", timeout_,
               "How long a move may take to evict its pod, and then again how long the replacement "
               "may take to be placed.");
    flags.text("--every", "TIME", period_,
               "With --apply, keep running as a controller and make a new plan at this interval. "
               "By default, the command exits after one plan.");
    source_.declare(flags,
                    "Move only the pods of this namespace. By default, those of all namespaces.");
    output_.declare(flags);
    daemon_.declare(flags);
    flags.text(
        "--listen", "HOST:PORT", listen_,
        "With --every, serve /healthz and /readyz on this address. By default, nothing is served.");
    flags.example("Print a plan, and change nothing.", "kerf defrag");
    flags.example("See what could be gained if Jobs and other schedulers' pods could move too.",
                  "kerf defrag --assume-movable --max-moves 20");
    flags.example("Make only the moves that let waiting pods run.",
                  "kerf defrag --apply --goal pods");
  }

  Result<> run() override {
    rules_.name_space = source_.name_space();
    rules_.cooldown = KERF_TRY(parse_duration_flag("--rest", cooldown_));
    move_timeout_ = KERF_TRY(parse_duration_flag("--timeout", timeout_));
    KERF_TRY(max_moves_among(0));
    if (!applies_) {
      if (!period_.empty()) return bad_input("--every needs --apply.");
      return plan().map([](const std::vector<Migration>& /*moves*/) {});
    }
    if (source_.is_a_file()) return bad_input("--apply needs a cluster, not a snapshot.");
    if (rules_.assumes_movable) {
      return bad_input("--assume-movable only shows a plan, so it cannot go with --apply.");
    }
    const Millis period =
        period_.empty() ? Millis() : KERF_TRY(parse_duration_flag("--every", period_));
    const std::atomic<bool>& stop = daemon_.start();
    StatusPage page;
    std::optional<HttpServer> server;
    if (!listen_.empty()) server = KERF_TRY(page.serve(listen_));
    KERF_TRY(source_.connect());
    const auto should_stop = [&] {
      page.set_readiness(source_.mirror().is_current() ? "" : "not in step with the API server");
      return stop.load();
    };
    const auto report = [this](const std::string& message) {
      if (period_.empty()) {
        print_note(printable(message));
      } else {
        log::info("{}", message);
      }
    };
    const Millis between_moves(60'000 / static_cast<std::int64_t>(moves_per_minute_));
    Migrator migrator(source_.api(), source_.mirror(),
                      {rules_.name_space, between_moves, rules_.cooldown, report, should_stop});
    if (period_.empty()) return plan_and_apply(migrator);
    do {
      if (const Result<> done = plan_and_apply(migrator); !done) {
        log::warn("{}", done.error().message);
      }
    } while (migrator.pause(std::max(period, Millis(1000))));
    return {};
  }

 private:
  // Returns the number of moves that --max-moves allows in a cluster that runs this many pods.
  Result<std::size_t> max_moves_among(std::size_t pods) const {
    const bool is_percentage = max_moves_.ends_with('%');
    const auto number =
        parse_unsigned(max_moves_.substr(0, max_moves_.size() - (is_percentage ? 1 : 0)));
    if (!number || *number > (is_percentage ? 100 : 10'000'000)) {
      return bad_input("--max-moves is {}, not a number such as 20 or 5%.", in_quotes(max_moves_));
    }
    return is_percentage && *number > 0 ? std::max<std::size_t>(pods * *number / 100, 10) : *number;
  }

  // Computes a plan, prints or logs it, and returns its moves.
  Result<std::vector<Migration>> plan() {
    const Snapshot snapshot = KERF_TRY(source_.snapshot());
    DryRun dry_run(snapshot);
    dry_run.run_cycles();
    rules_.first_unplaced = PodId(snapshot.running.size());
    const DefragGoals goals{pods_that_want_room(dry_run.planning()),
                            goal_ == "gpus" || goal_ == "all",
                            goal_ == "all",
                            rebalances_load_,
                            goal_ == "racks",
                            draining_nodes(dry_run.ledger())};
    const DefragPlan plan = plan_defrag(dry_run.planning(), goals, rules_,
                                        KERF_TRY(max_moves_among(snapshot.running.size())));
    const CommandOutput output = describe_plan(dry_run, plan);
    if (period_.empty()) KERF_TRY(output_.print(output));
    if (!period_.empty() && !plan.steps.empty()) log::info("{}", output.summary.front());
    std::vector<Migration> migrations;
    for (const DefragStep& step : plan.steps) {
      for (const Move& move : step.moves) {
        const BoundPod& pod = snapshot.running[move.pod.index()];
        const Node& node = dry_run.ledger().node(move.to);
        Migration& migration = migrations.emplace_back(
            Migration{.name_space = pod.constraints->name_space,
                      .pod = pod.name,
                      .pod_uid = pod.constraints->uid,
                      .node = node.name,
                      .reason = describe_step(dry_run, step),
                      .batch = move.gang_size > 0 ? pod.constraints->uid : "",
                      .batch_size = std::max<std::size_t>(move.gang_size, 1),
                      .timeout = move_timeout_});
        for (const std::size_t gpu : move.to_gpus) {
          migration.gpu_uuids.push_back(node.gpus[gpu].uuid);
        }
      }
    }
    return migrations;
  }

  Result<> plan_and_apply(Migrator& migrator) {
    KERF_TRY(migrator.finish_open_migrations());
    // The pause lets the mirror see the results of those migrations before the next plan is made.
    if (!migrator.pause(Millis(500))) return {};
    if (!source_.mirror().is_current()) return failed("not in step with the API server.");
    rules_.controllers_in_cooldown = migrator.controllers_in_cooldown();
    std::vector<Migration> migrations = KERF_TRY(plan());
    for (std::size_t i = 0; i < migrations.size(); i += migrations[i].batch_size) {
      const std::span batch = std::span(migrations).subspan(i, migrations[i].batch_size);
      for (Migration& one : batch) one.batch = batch.front().batch;
      KERF_TRY(migrator.carry_out(batch));
    }
    return {};
  }

  std::string goal_ = "all";
  std::string max_moves_ = "5%";
  std::string cooldown_ = "24h";
  bool rebalances_load_ = false;
  bool applies_ = false;
  std::uint64_t moves_per_minute_ = 6;
  std::string timeout_ = "10m";
  Millis move_timeout_;
  std::string period_;
  std::string listen_;
  MovabilityRules rules_;
  ClusterSource source_;
  OutputFlags output_;
  Daemon daemon_;
};

}  // namespace

std::unique_ptr<Command> make_defrag_command() { return std::make_unique<Defrag>(); }

}  // namespace kerf
