#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

struct ConfigSources {
  std::map<std::string, std::string> flags;  // By Setting::flags.
  std::function<std::string(const std::string&)> variable;
};

struct LoadedConfig {
  AgentConfig config;
  std::vector<std::string> warnings;
};

// A flag beats a variable, which beats the config file. An error names the flag, variable or key.
Result<LoadedConfig> load_config(const ConfigSources& sources);

}  // namespace kerf
