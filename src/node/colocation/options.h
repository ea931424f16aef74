#pragma once

#include <cstdint>
#include <string>

#include "model/tier_rules.h"

namespace kerf {

// The agent's flags for measuring, tiers and CPU burst; see docs/reference/usage.md.
struct ColocationOptions {
  bool measures = false;
  Millis interval{15'000};  // The time between samples.
  std::string history;      // The path of the history's database.
  std::int64_t history_bytes = 0;
  std::string cgroup_root;
  std::string proc_root;
  bool tiers = false;
  TierRules tier_rules;
  // The highest CPU limit, as a percentage of a container's own. 100 or less turns CPU burst off.
  int burst_percent = 0;

  bool is_on() const { return measures || tiers || burst_percent > 100; }
  bool operator==(const ColocationOptions&) const = default;
};

}  // namespace kerf
