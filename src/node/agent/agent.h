#pragma once

#include <atomic>

#include "node/config/load_config.h"

namespace kerf {

// Runs the node agent, which offers the node's GPUs to its kubelet, until `stop` is set. It fails
// only while starting. Setting `restart` makes it read the config and the GPUs again, and register
// with the kubelet again.
Result<> run_agent(const ConfigSources& sources, const std::atomic<bool>& stop,
                   std::atomic<bool>& restart);

}  // namespace kerf
