#pragma once

#include <cstdint>
#include <string>

#include "model/tier_rules.h"

namespace kerf {

struct ColocationOptions {
  bool measures = false;
  Millis interval{15'000};
  std::string history;
  std::int64_t history_bytes = 0;
  std::string cgroup_root;
  std::string proc_root;
  bool tiers = false;
  TierRules tier_rules;
  int burst_percent = 0;  // The most that a limit is raised to. Up to 100, none is.

  bool is_on() const { return measures || tiers || burst_percent > 100; }
  bool operator==(const ColocationOptions&) const = default;
};

}  // namespace kerf
