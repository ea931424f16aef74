#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

// The command line and the environment, from which the config is loaded and reloaded.
struct ConfigSources {
  std::map<std::string, std::string> flags;  // The values given, keyed by Setting::flags.
  // Looks up an environment variable.
  std::function<std::string(const std::string&)> variable;
};

struct LoadedConfig {
  AgentConfig config;
  std::vector<std::string> warnings;
};

// Builds the agent's config. A flag overrides a variable, which overrides the config file. An error
// names the flag, variable or key.
Result<LoadedConfig> load_config(const ConfigSources& sources);

}  // namespace kerf
