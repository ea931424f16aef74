#include "k8s/workloads/membership.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/text.h"
#include "k8s/dialects/gang_codec.h"

namespace kerf {
namespace {

// Such as "research/leaderworkerset/llama/2". No label value has a slash, so no pod can name this
// gang by accident.
std::string name_of_gang(const Owner& owner, const Owner::Role& role, const Labels& labels) {
  std::string name = fmt::format("{}/{}/{}", owner.name_space,
                                 absl::AsciiStrToLower(owner.ref.kind), owner.ref.name);
  if (role.phase > 0) name += fmt::format("/phase-{}", role.phase);
  for (const std::string& key : owner.copy_labels) {
    if (const std::string* value = labels.find(key)) name += '/' + *value;
  }
  return name;
}

std::optional<int> rank_in(const Owner& owner, const Owner::Role& role, const PodConstraints& pod) {
  if (!pod.rank) return std::nullopt;
  const std::string* label = pod.labels.find(owner.job_index_label);
  const std::uint64_t job = label != nullptr ? parse_unsigned(*label).value_or(0) : 0;
  const std::uint64_t in_earlier_jobs =
      std::min<std::uint64_t>(job, kMaxGangSize) * static_cast<std::uint64_t>(role.pods_per_job);
  if (in_earlier_jobs > kMaxGangSize || *pod.rank < role.first_index) return std::nullopt;
  return role.topology.first_rank + static_cast<int>(in_earlier_jobs) + *pod.rank -
         role.first_index;
}

Shared<RoleTopology> topology_of(const Owner::Role& role, const RoleTopology& own) {
  RoleTopology merged{own.rules, role.topology.first_rank};
  merged.rules.merge(role.topology.rules);
  return merged.rules.empty() ? Shared<RoleTopology>() : Shared(std::move(merged));
}

}  // namespace

Membership Membership::of(const PodConstraints& pod, const OwnerChain& chain) {
  const SchedulingPolicy& own = *pod.scheduling;
  Membership result{.missing_owner = chain.missing,
                    .settings = chain.settings(),
                    .role = own.role,
                    .rank = pod.rank,
                    .role_topology = own.role_topology};
  std::optional<bool>& toggle = result.settings.wants_a_gang;
  if (!toggle && own.gang.empty() && own.gang_spec->minimum > 0) toggle = true;
  result.gang = own.gang.empty() && toggle != false ? result.settings.gang : own.gang;

  // If a template names a gang, a person has said which pods belong together, and the others must
  // not wait for them.
  const Owner* owner = chain.gang_owner();
  const Owner::Role* role = owner != nullptr ? owner->role_of(pod.labels) : nullptr;
  if (role != nullptr) {
    result.rank = rank_in(*owner, *role, pod);
    result.role_topology = topology_of(*role, *own.role_topology);
  }
  if (role != nullptr && !owner->names_a_gang && toggle.value_or(owner->is_a_gang) &&
      owner->groups.contains(role->phase) && (own.role.empty() || own.role == role->name)) {
    result.phase = role->phase;
    result.role = role->name;
    if (result.gang.empty()) result.gang = name_of_gang(*owner, *role, pod.labels);
  }
  // A pod that names its own gang or queue does not depend on its owners' settings.
  const bool speaks_for_itself =
      !own.gang.empty() || (!own.queue.empty() && !own.queue_is_optional);
  (speaks_for_itself ? result.warning : result.problem) = result.settings.problem;
  if (result.gang.empty() && own.gang_spec->minimum > 1 && toggle == true &&
      result.problem.empty()) {
    result.problem =
        "Its annotation kerf.dev/gang-size needs the label kerf.dev/gang, which names the gang.";
  }
  for (const Owner* one : chain.owners) {
    if (result.warning.empty()) result.warning = one->warning;
  }
  if (const Owner* workload = chain.workload()) {
    result.workload = workload->ref;
    result.eviction_counts_as_failure = chain.owners.front()->eviction_counts_as_failure;
    if (!result.gang.empty() && !workload->kind->is_a_service && workload->created != Millis()) {
      result.submitted = workload->created;
    }
  }
  return result;
}

}  // namespace kerf
