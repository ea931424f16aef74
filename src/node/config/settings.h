#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

// One setting of the agent, with its names as a flag, an environment variable and a key of the
// config file. All settings of NVIDIA's device plugin exist under the same names.
struct Setting {
  // Parses the value into the config. The error's message continues the sentence "NAME is VALUE,
  // ...".
  using Apply = std::function<Result<>(const std::string& value, AgentConfig& config)>;

  std::string flags;  // Both `flags` and `variables` are lists joined by commas.
  std::string variables;
  std::string key;   // Such as "flags.plugin.passDeviceSpecs", or empty.
  std::string type;  // A "BOOL" flag needs no value, and a "LIST" flag may be repeated.
  std::string default_value;
  Apply apply;
  std::string help;
};

// The settings that `kerf-agent --help` lists under one heading.
struct SettingGroup {
  std::string topic;  // The heading is "TOPIC options".
  std::vector<Setting> settings;
};

const std::vector<SettingGroup>& agent_setting_groups();

// Returns the settings of all groups, as one list.
const std::vector<Setting>& agent_settings();

}  // namespace kerf
