#include "k8s/dialects/gang_codec.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"

namespace kerf {
namespace {

// Returns the value of the first of `keys` that the map has.
Json first_of(const Json& map, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (map[key].exists()) return map[key];
  }
  return map[*keys.begin()];
}

// Reads a comma-separated list, or a JSON list as other systems write it.
std::vector<std::string> read_gang_names(const Json& value) {
  const std::string text = value.text();
  if (!trimmed(text).starts_with('[')) return split_list(text, ',');
  JsonDocument document;
  const auto list = document.parse(text);
  std::vector<std::string> names = list ? list->texts() : std::vector<std::string>();
  if (!list || list->take_problem()) value.reject("is not a JSON list of names.");
  return names;
}

std::vector<std::string> read_group(const Json& value, const std::string& gang) {
  std::set<std::string> group{gang};
  for (const std::string& name : read_gang_names(value)) {
    const bool has_namespace = name.find('/') != std::string::npos;
    group.insert(has_namespace ? name : namespaced_name(gang.substr(0, gang.find('/')), name));
  }
  if (group.size() > kMaxGangsPerGroup) {
    value.reject(fmt::format("names more than the limit of {} gangs.", kMaxGangsPerGroup));
  }
  if (group.size() == 1 || group.size() > kMaxGangsPerGroup) return {};
  return {group.begin(), group.end()};
}

MatchPolicy read_match_policy(const Json& value) {
  const std::string name = value.text();
  if (name == "waiting-and-running") return MatchPolicy::kWaitingAndRunning;
  if (name == "only-waiting") return MatchPolicy::kOnlyWaiting;
  if (!name.empty() && name != "once-satisfied") {
    value.reject_value("not once-satisfied, waiting-and-running or only-waiting.");
  }
  return MatchPolicy::kOnceSatisfied;
}

// Pods and PodGroups take the same annotations.
GangSpec read_annotated_spec(const Json& annotations, const std::string& gang) {
  GangSpec gang_spec{
      .policy = read_match_policy(first_of(
          annotations, {"kerf.dev/gang-policy", "gang.scheduling.koordinator.sh/match-policy",
                        "pod-group.scheduling.sigs.k8s.io/match-policy"})),
      .timeout = read_duration(first_of(
          annotations, {"kerf.dev/gang-timeout", "gang.scheduling.koordinator.sh/waiting-time"})),
      .group = read_group(
          first_of(annotations, {"kerf.dev/gang-group", "gang.scheduling.koordinator.sh/groups"}),
          gang),
      .topology = {.required_level = annotations["kerf.dev/gang-topology"].text(),
                   .preferred_level = annotations["kerf.dev/gang-preferred-topology"].text(),
                   .one_model = annotations["kerf.dev/gang-one-model"].boolean()}};
  if (gang_spec.timeout == Millis()) gang_spec.timeout.reset();
  return gang_spec;
}

void read_roles(const Json& spec, GangSpec& gang_spec) {
  const auto add = [&gang_spec](std::string role, const Json& size) {
    if (const auto least = static_cast<int>(size.integer(0, kMaxGangSize)); least > 0) {
      gang_spec.minimum_by_role[std::move(role)] = least;
    }
  };
  for (const auto& [role, size] : spec["minTaskMember"].fields()) add(std::string(role), size);
  std::int64_t sum = 0;
  for (const auto& [role, size] : gang_spec.minimum_by_role) sum += size;
  // Volcano ignores the minimums of roles if they add up to more than minMember.
  if (sum > gang_spec.minimum) gang_spec.minimum_by_role.clear();

  for (const Json& group : spec["subGroups"].items()) {
    if (group["parent"].exists() || group["topologyConstraint"].exists()) {
      group.reject("has a parent or a topology of its own, which Kerf cannot judge.");
    }
    add(group["name"].text(), group["minMember"]);
  }
  if (spec["networkTopology"].exists() && spec["networkTopology"]["mode"].text() != "soft") {
    spec["networkTopology"].reject("is one that Kerf cannot judge. Use kerf.dev/gang-topology.");
  }
  if (!spec["subGroupPolicy"].items().empty()) {
    spec["subGroupPolicy"].reject("is one that Kerf cannot judge.");
  }
}

}  // namespace

void decode_gang_of_pod(const Json& pod, SchedulingPolicy& scheduling) {
  const Json labels = pod["metadata"]["labels"];
  const Json annotations = pod["metadata"]["annotations"];
  std::string name = first_of(labels, {names::kGangLabel, "scheduling.x-k8s.io/pod-group",
                                       "pod-group.scheduling.sigs.k8s.io",
                                       "pod-group.scheduling.sigs.k8s.io/name"})
                         .text();
  if (name.empty()) {
    name = first_of(annotations,
                    {"gang.scheduling.koordinator.sh/name", "scheduling.k8s.io/group-name",
                     "scheduling.volcano.sh/group-name", "pod-group-name"})
               .text();
  }
  Json size =
      first_of(annotations, {"kerf.dev/gang-size", "gang.scheduling.koordinator.sh/min-available"});
  if (!size.exists()) size = labels["pod-group.scheduling.sigs.k8s.io/min-available"];
  if (labels["kerf.dev/gang-size"].exists() && !size.exists()) {
    labels["kerf.dev/gang-size"].reject("has to be an annotation.");
  }
  if (name.empty()) {
    if (annotations[names::kGangLabel].exists()) {
      annotations[names::kGangLabel].reject("has to be a label.");
    }
    if (size.exists()) size.reject("needs the label kerf.dev/gang, which names the gang.");
    return;
  }
  scheduling.gang = namespaced_name(namespace_of(pod), name);
  scheduling.role = annotations["volcano.sh/task-spec"].text();
  if (scheduling.role.empty()) {
    scheduling.role =
        first_of(labels, {"volcano.sh/task-spec", "kai.scheduler/subgroup-name"}).text();
  }
  GangSpec gang_spec = read_annotated_spec(annotations, scheduling.gang);
  if (size.exists()) gang_spec.minimum = static_cast<int>(size.integer(1, kMaxGangSize));
  scheduling.gang_spec = Shared(std::move(gang_spec));
}

PodGroup decode_pod_group(const Json& object) {
  const Json spec = object["spec"];
  PodGroup group{namespaced_name_of(object)};
  GangSpec& gang_spec = group.spec =
      read_annotated_spec(object["metadata"]["annotations"], group.name);
  gang_spec.minimum = std::max(1, static_cast<int>(spec["minMember"].integer(0, kMaxGangSize)));
  if (const std::int64_t seconds = spec["scheduleTimeoutSeconds"].integer(0, 1LL << 31);
      seconds > 0) {
    gang_spec.timeout = Millis(1000 * seconds);
  }
  const Json topology = spec["topologyConstraint"];
  if (gang_spec.topology.required_level.empty()) {
    gang_spec.topology.required_level = topology["requiredTopologyLevel"].text();
  }
  if (gang_spec.topology.preferred_level.empty()) {
    gang_spec.topology.preferred_level = topology["preferredTopologyLevel"].text();
  }
  read_roles(spec, gang_spec);
  if (const auto problem = object.take_problem()) {
    group.problem = "In its PodGroup, " + problem->message;
  }
  return group;
}

}  // namespace kerf
