#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace kerf {

class ScoringPolicy;

inline constexpr std::string_view kDefaultPolicy = "kerf";

std::vector<std::string> policy_names();
// Those that a live scheduler can use. The others only model kube-scheduler in simulations.
std::vector<std::string> live_policy_names();

// Whether this is one of the published policies, which an experiment gives the whole workload
// beforehand. Kerf's own policy never sees the future.
bool is_given_workload_mix(std::string_view name);

// Fails with the list of policies if `name` is not among them.
Result<> check_policy_name(std::string_view name);

// Creates the policy with this name. REQUIRES: check_policy_name(name).
std::unique_ptr<ScoringPolicy> make_policy(std::string_view name, std::uint64_t seed);

}  // namespace kerf
