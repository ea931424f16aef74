#pragma once

#include <memory>

#include "cli/flags.h"

// The subcommands of `kerf`. Each is defined in the source file of its name, and listed in
// main.cpp.

namespace kerf {

std::unique_ptr<Command> make_simulate_command();
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_replay_command();
std::unique_ptr<Command> make_crds_command();
std::unique_ptr<Command> make_generate_command();
std::unique_ptr<Command> make_scheduler_command();
std::unique_ptr<Command> make_webhook_command();
std::unique_ptr<Command> make_doctor_command();
std::unique_ptr<Command> make_top_command();
std::unique_ptr<Command> make_jobs_command();
std::unique_ptr<Command> make_evaluate_command();
std::unique_ptr<Command> make_accounting_command();
std::unique_ptr<Command> make_explain_command();
std::unique_ptr<Command> make_what_if_command();
std::unique_ptr<Command> make_node_groups_command();
std::unique_ptr<Command> make_defrag_command();
std::unique_ptr<Command> make_snapshot_command();
std::unique_ptr<Command> make_journal_command();
std::unique_ptr<Command> make_dashboard_command();
std::unique_ptr<Command> make_completion_command();

// `cordon`, `uncordon` and `drain` share one implementation, in cordon.cpp.
enum class CordonVerb : std::uint8_t { kCordon, kUncordon, kDrain };
std::unique_ptr<Command> make_cordon_command(CordonVerb verb);

}  // namespace kerf
