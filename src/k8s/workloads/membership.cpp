#include "k8s/workloads/membership.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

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

}  // namespace

Membership Membership::of(const PodConstraints& pod, const OwnerChain& chain) {
  const SchedulingPolicy& own = *pod.scheduling;
  Membership result{.missing_owner = chain.missing, .terms = chain.terms(), .role = own.role};
  std::optional<bool>& wish = result.terms.wants_a_gang;
  if (!wish && own.gang.empty() && own.gang_spec->minimum > 0) wish = true;
  result.gang = own.gang.empty() && wish != false ? result.terms.gang : own.gang;

  // If a template names a gang, a person has said which pods belong together, and the others must
  // not wait for them.
  const Owner* owner = chain.gang_owner();
  const Owner::Role* role = owner != nullptr ? owner->role_of(pod.labels) : nullptr;
  if (role != nullptr && !owner->names_a_gang && wish.value_or(owner->is_a_gang) &&
      owner->groups.contains(role->phase) && (own.role.empty() || own.role == role->name)) {
    result.phase = role->phase;
    result.role = role->name;
    if (result.gang.empty()) result.gang = name_of_gang(*owner, *role, pod.labels);
  }
  // A pod that names its own gang or queue does not depend on its owners' terms.
  const bool speaks_for_itself =
      !own.gang.empty() || (!own.queue.empty() && !own.queue_is_optional);
  (speaks_for_itself ? result.warning : result.problem) = result.terms.problem;
  if (result.gang.empty() && own.gang_spec->minimum > 1 && wish == true && result.problem.empty()) {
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
