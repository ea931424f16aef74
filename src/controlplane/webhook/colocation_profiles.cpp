#include "controlplane/webhook/colocation_profiles.h"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "base/log.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"

namespace kerf {
namespace {

void add_floor(RequestFloor& sum, const RequestFloor& one) {
  sum.needs_a_limit |= one.needs_a_limit;
  sum.least = std::max(sum.least, one.least);
  if (one.max_ratio_milli > 0 &&
      (sum.max_ratio_milli == 0 || one.max_ratio_milli < sum.max_ratio_milli)) {
    sum.max_ratio_milli = one.max_ratio_milli;
  }
}

}  // namespace

void ColocationProfiles::profile_changed(const Json& object) {
  const std::string name = name_of(object);
  const Json spec = object["spec"];
  const Profile profile{spec["tier"].text() == "mid" ? Tier::kMid : Tier::kBatch,
                        spec["namespaces"].texts(),
                        decode_label_selector(spec["selector"]).value_or(LabelSelector())};
  if (const auto problem = object.take_problem()) {
    log::warn("ignoring the ColocationProfile {}: {}", name, problem->message);
    profile_removed(name);
    return;
  }
  const std::scoped_lock lock(mutex_);
  profiles_[name] = profile;
}

void ColocationProfiles::profile_removed(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  profiles_.erase(name);
}

void ColocationProfiles::limit_range_changed(const Json& object) {
  std::array<RequestFloor, 2> floors;
  for (const Json& item : object["spec"]["limits"].items()) {
    for (const std::string_view name : {"cpu", "memory"}) {
      const auto has = [&](std::string_view key) { return item[key][name].exists(); };
      const Json least = item["min"][name];
      add_floor(
          floors[name == "cpu" ? 0 : 1],
          {std::ranges::any_of(
               std::array{"min", "max", "default", "defaultRequest", "maxLimitRequestRatio"}, has),
           name == "cpu" ? read_cpu(least).count() : read_memory(least).count(),
           read_cpu(item["maxLimitRequestRatio"][name]).count()});
    }
  }
  object.take_problem();  // The API server has already validated the object.
  const std::scoped_lock lock(mutex_);
  floors_[namespaced_name_of(object)] = floors;
}

void ColocationProfiles::limit_range_removed(const std::string& full_name) {
  const std::scoped_lock lock(mutex_);
  floors_.erase(full_name);
}

std::optional<Tier> ColocationProfiles::tier_of(const std::string& name_space,
                                                const Labels& pod) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, profile] : profiles_) {
    const bool is_in_scope =
        profile.namespaces.empty() || std::ranges::count(profile.namespaces, name_space) > 0;
    if (is_in_scope && profile.pods.matches(pod)) return profile.tier;
  }
  return std::nullopt;
}

std::array<RequestFloor, 2> ColocationProfiles::floors_in(const std::string& name_space) const {
  const std::string prefix = name_space + '/';
  std::array<RequestFloor, 2> sums;
  const std::scoped_lock lock(mutex_);
  for (auto entry = floors_.lower_bound(prefix);
       entry != floors_.end() && entry->first.starts_with(prefix); ++entry) {
    for (std::size_t i = 0; i < sums.size(); ++i) add_floor(sums[i], entry->second[i]);
  }
  return sums;
}

}  // namespace kerf
