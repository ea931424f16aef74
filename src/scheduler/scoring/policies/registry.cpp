#include "scheduler/scoring/policies/registry.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

struct Entry {
  std::string_view name;
  std::unique_ptr<ScoringPolicy> (*make)(std::uint64_t seed);
  bool learns = false;
};

constexpr std::array kPolicies = {
    Entry{"kerf", make_kerf, true},
    Entry{"fgd", make_fgd},
    Entry{"best-fit", make_best_fit},
    Entry{"dot-product", make_dot_product},
    Entry{"gpu-packing", make_gpu_packing},
    Entry{"gpu-clustering", make_gpu_clustering},
    Entry{"random", make_random},
    Entry{"kube-scheduler", make_kube_scheduler},
    Entry{"kube-most-allocated", make_kube_most_allocated},
};

}  // namespace

std::vector<std::string> policy_names() {
  std::vector<std::string> names(kPolicies.size());
  std::ranges::transform(kPolicies, names.begin(), &Entry::name);
  return names;
}

std::vector<std::string> live_policy_names() {
  std::vector<std::string> names = policy_names();
  std::erase_if(names,
                [](const std::string& name) { return !make_policy(name, 0)->shares_gpus(); });
  return names;
}

bool is_given_workload_mix(std::string_view name) {
  return std::ranges::none_of(kPolicies,
                              [name](const Entry& one) { return one.name == name && one.learns; });
}

Result<> check_policy_name(std::string_view name) {
  if (contains(kPolicies, name, &Entry::name)) return {};
  return bad_input("there is no policy {}. Choose from {}.", in_quotes(name),
                   fmt::join(policy_names(), ", "));
}

std::unique_ptr<ScoringPolicy> make_policy(std::string_view name, std::uint64_t seed) {
  const auto* entry = std::ranges::find(kPolicies, name, &Entry::name);
  KERF_CHECK(entry != kPolicies.end());
  return entry->make(seed);
}

}  // namespace kerf
