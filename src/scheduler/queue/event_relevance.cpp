#include "scheduler/queue/event_relevance.h"

#include <algorithm>

#include "scheduler/filters/topology_domains.h"

namespace kerf {
namespace {

bool any_selects(const std::vector<PodTerm>& terms, const Traits& pod, const Catalog& catalog) {
  return std::ranges::any_of(terms,
                             [&](const PodTerm& term) { return selects_pod(term, pod, catalog); });
}

// Whether it has a claim that `waiting` has too, or devices that other nodes could use.
bool has_devices_that_matter_to(const Traits& waiting, const Traits& other, bool only_shared) {
  if (waiting.device_claims.empty()) return false;
  return std::ranges::any_of(other.device_claims, [&](const DeviceClaimUse& use) {
    if (!use.allocation) return false;
    if (use.is_real() &&
        std::ranges::count(waiting.device_claims, use.claim, &DeviceClaimUse::claim) > 0) {
      return true;
    }
    return !only_shared && (*use.allocation)->has_remote_devices;
  });
}

}  // namespace

bool depends_on_other_pods(const Traits& waiting) {
  const Affinity& rules = *waiting.affinity;
  return !rules.near.empty() || !rules.away_from.empty() || !rules.spread.empty();
}

bool looks_beyond_a_node(const Traits& waiting) {
  return depends_on_other_pods(waiting) || !waiting.claims.empty() ||
         !waiting.device_claims.empty();
}

bool arrival_could_help(const Traits& waiting, const Traits& other, const Catalog& catalog) {
  const auto counts_it = [&](const SpreadRule& rule) {
    return rule.required && selects_pod(rule.term, other, catalog);
  };
  return any_selects(waiting.affinity->near, other, catalog) ||
         std::ranges::any_of(waiting.affinity->spread, counts_it) ||
         has_devices_that_matter_to(waiting, other, true);
}

bool departure_could_help(const Traits& waiting, const Traits& other, const Catalog& catalog) {
  const auto is_shared = [&other](const ClaimUse& use) {
    return !other.volume_choices.empty() ||
           std::ranges::count(other.claims, use.claim, &ClaimUse::claim) > 0;
  };
  // When the last pod of its group has gone, a pod may start the group anew.
  return arrival_could_help(waiting, other, catalog) ||
         any_selects(waiting.affinity->away_from, other, catalog) ||
         any_selects(other.affinity->away_from, waiting, catalog) ||
         std::ranges::any_of(waiting.claims, is_shared) ||
         has_devices_that_matter_to(waiting, other, false);
}

bool change_could_help(const Traits& waiting, const Fact& fact) {
  if (const auto* claim = std::get_if<Claim>(&fact)) {
    return std::ranges::count(waiting.claims, claim->name, &ClaimUse::claim) > 0;
  }
  if (std::holds_alternative<DeviceSlice>(fact) || std::holds_alternative<DeviceTaintRule>(fact)) {
    return !waiting.device_claims.empty();
  }
  if (const auto* name_space = std::get_if<Namespace>(&fact)) {
    return name_space->name == waiting.name_space || !waiting.affinity->near.empty() ||
           !waiting.affinity->away_from.empty();
  }
  const bool is_of_storage = !std::holds_alternative<Queue>(fact) &&
                             !std::holds_alternative<PodGroup>(fact) &&
                             !std::holds_alternative<DisruptionBudget>(fact);
  return is_of_storage && (!waiting.claims.empty() || !waiting.disks.empty());
}

}  // namespace kerf
