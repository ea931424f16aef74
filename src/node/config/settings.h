#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

// One thing that can be set, with its names as a flag, a variable and a key of the config file.
// Those of NVIDIA's device plugin are all here, under the same names.
struct Setting {
  // The error is a cause that can follow the value in a sentence.
  using Apply = std::function<Result<>(const std::string& value, AgentConfig& config)>;

  std::string flags;  // Joined by commas, as are the variables.
  std::string variables;
  std::string key;   // Such as "flags.plugin.passDeviceSpecs", or empty.
  std::string type;  // "BOOL" may be given bare, and "LIST" repeated.
  std::string default_value;
  Apply apply;
  std::string help;
};

const std::vector<Setting>& agent_settings();

}  // namespace kerf
