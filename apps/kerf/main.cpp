#include <array>

#include "kerf/commands.h"

int main(int argc, char** argv) {
  using namespace kerf;
  const std::array commands = {
      NamedCommand{"simulate", "Place a list of pods on a list of nodes", make_simulate_command()},
      NamedCommand{"compare", "Simulate several workloads, policies and seeds",
                   make_compare_command()},
      NamedCommand{"replay", "Run a trace with a clock, and see who waits", make_replay_command()},
      NamedCommand{"generate", "Make up a cluster and a workload", make_generate_command()},
      NamedCommand{"scheduler", "Schedule the pods of a live cluster", make_scheduler_command()},
      NamedCommand{"webhook", "Complete and check GPU pods as they are created",
                   make_webhook_command()},
      NamedCommand{"doctor", "Check a cluster before or after the install", make_doctor_command()},
      NamedCommand{"top", "Show which GPUs are allocated, free, or free but unusable",
                   make_top_command()},
      NamedCommand{"explain", "Say why a pod waits, or why it is where it is",
                   make_explain_command()},
      NamedCommand{"what-if", "Try a change on a cluster without making it",
                   make_what_if_command()},
      NamedCommand{"defrag", "Plan or make the moves that win GPUs back", make_defrag_command()},
      NamedCommand{"snapshot", "Save a cluster's state, with no secrets", make_snapshot_command()},
      NamedCommand{"journal", "Replay a scheduler's journal", make_journal_command()},
      NamedCommand{"dashboard", "Serve a live picture of every GPU", make_dashboard_command()},
      NamedCommand{"cordon", "Keep new pods off some GPUs of a node",
                   make_cordon_command(CordonVerb::kCordon)},
      NamedCommand{"drain", "Cordon GPUs, and evict their pods",
                   make_cordon_command(CordonVerb::kDrain)},
      NamedCommand{"uncordon", "Put GPUs back in service",
                   make_cordon_command(CordonVerb::kUncordon)},
      NamedCommand{"crds", "Print the CustomResourceDefinitions", make_crds_command()},
      NamedCommand{"completion", "Print a shell's completion script", make_completion_command()},
  };
  return run_program("kerf", "Kerf: a GPU scheduler for Kubernetes, and its simulator.", commands,
                     {argv + 1, argv + argc});
}
