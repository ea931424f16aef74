#include <array>

#include "kerf/commands.h"

namespace kerf {
namespace {

constexpr const char* kSimulation = "Simulation commands";
constexpr const char* kInspection = "Inspection commands";
constexpr const char* kMaintenance = "Maintenance commands";
constexpr const char* kInstallation = "Server and setup commands";

// `kerf` without a subcommand.
class NoSubcommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.example("Compare two scoring policies on a generated cluster.",
                  "kerf compare --policy kerf,best-fit --seeds 1");
    flags.example("Show how the GPUs of the current cluster are used.", "kerf top");
    flags.example("Show the flags and examples of one command.", "kerf explain --help");
  }

  Result<> run() override { return bad_input("name a command. `kerf --help` lists them."); }
};

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  using namespace kerf;
  const std::array commands = {
      NamedCommand{"", "", std::make_unique<NoSubcommand>()},
      NamedCommand{"simulate",
                   "Place a list of pods on a list of nodes, and report the allocation.",
                   make_simulate_command(), kSimulation},
      NamedCommand{"compare", "Simulate several workloads, policies and seeds, and compare them.",
                   make_compare_command(), kSimulation},
      NamedCommand{"replay", "Run a trace of jobs over time, and report how long they wait.",
                   make_replay_command(), kSimulation},
      NamedCommand{"generate", "Generate a synthetic cluster and workload.",
                   make_generate_command(), kSimulation},
      NamedCommand{"top", "Show which GPUs are allocated, free, or free but unusable.",
                   make_top_command(), kInspection},
      NamedCommand{"jobs", "List the workloads, and when those that wait are likely to start.",
                   make_jobs_command(), kInspection},
      NamedCommand{"explain", "Explain why a pod waits, or why it was placed on its node.",
                   make_explain_command(), kInspection},
      NamedCommand{"what-if", "Predict the effect of a change to a cluster without making it.",
                   make_what_if_command(), kInspection},
      NamedCommand{"evaluate", "Estimate what Kerf would save on a cluster or a job history.",
                   make_evaluate_command(), kInspection},
      NamedCommand{"accounting", "Report the GPU-hours of a period by queue, workload or model.",
                   make_accounting_command(), kInspection},
      NamedCommand{"node-groups",
                   "Show the nodes that Kerf asks an autoscaler for, or how to set one up.",
                   make_node_groups_command(), kInspection},
      NamedCommand{"dashboard", "Serve a web page with a live map of every GPU.",
                   make_dashboard_command(), kInspection},
      NamedCommand{"doctor", "Check a cluster before or after Kerf is installed.",
                   make_doctor_command(), kInspection},
      NamedCommand{"snapshot", "Save a cluster's scheduling state to a file, without any secrets.",
                   make_snapshot_command(), kInspection},
      NamedCommand{"journal", "Replay a scheduler's journal, and check its decisions.",
                   make_journal_command(), kInspection},
      NamedCommand{"defrag", "Plan or make pod moves that free fragmented GPUs.",
                   make_defrag_command(), kMaintenance},
      NamedCommand{"cordon", "Keep new pods off some GPUs of a node.",
                   make_cordon_command(CordonVerb::kCordon), kMaintenance},
      NamedCommand{"drain", "Empty some GPUs, or whole nodes now or at a set time.",
                   make_cordon_command(CordonVerb::kDrain), kMaintenance},
      NamedCommand{"uncordon", "Put cordoned GPUs or drained nodes back in service.",
                   make_cordon_command(CordonVerb::kUncordon), kMaintenance},
      NamedCommand{"scheduler", "Run the scheduler, which binds the pods of a live cluster.",
                   make_scheduler_command(), kInstallation},
      NamedCommand{"webhook", "Run the admission webhook, which sends new GPU pods to Kerf.",
                   make_webhook_command(), kInstallation},
      NamedCommand{"crds", "Print Kerf's CustomResourceDefinitions.", make_crds_command(),
                   kInstallation},
      NamedCommand{"completion", "Print a completion script for a shell.",
                   make_completion_command(), kInstallation},
  };
  return run_program("kerf", "Kerf: a GPU scheduler for Kubernetes, and its simulator.", commands,
                     {argv + 1, argv + argc});
}
