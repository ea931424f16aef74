#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/explain/command_output.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// The output of `kerf node-groups`: the shapes of node that Kerf knows, and what it asks for or
// would ask for.
CommandOutput describe_node_groups(Snapshot snapshot);

// Adds to the explanation of these pods what is done about new nodes for them, if the snapshot's
// scheduler asks for any. The ids are those of a DryRun.
void add_scale_up_note(const Snapshot& snapshot, std::span<const PodId> pods,
                       CommandOutput& output);

}  // namespace kerf
