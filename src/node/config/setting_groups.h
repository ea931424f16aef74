#pragma once

#include <string>
#include <vector>

#include "node/config/settings.h"

namespace kerf {

// The settings that `kerf-agent --help` lists under one heading.
struct SettingGroup {
  std::string topic;  // The heading is "TOPIC options".
  std::vector<Setting> settings;
};

// Returns the same settings as agent_settings(), by topic. They are defined in settings.cpp.
const std::vector<SettingGroup>& agent_setting_groups();

}  // namespace kerf
