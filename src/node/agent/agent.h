#pragma once

#include <atomic>

#include "node/config/load_config.h"

namespace kerf {

// Offers the node's GPUs to its kubelet until `stop` is set. It fails only while starting.
// `restart` has it read the config and the GPUs again, and register anew.
Result<> run_agent(const ConfigSources& sources, const std::atomic<bool>& stop,
                   std::atomic<bool>& restart);

}  // namespace kerf
