#include "k8s/dialects/gang_codec.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/dialects/topology_annotations.h"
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
  if (gang.empty()) return {};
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

}  // namespace

GangSpec decode_gang_annotations(const Json& annotations, const std::string& gang) {
  GangSpec gang_spec{
      .policy = read_match_policy(first_of(
          annotations, {"kerf.dev/gang-policy", "gang.scheduling.koordinator.sh/match-policy",
                        "pod-group.scheduling.sigs.k8s.io/match-policy"})),
      .timeout = read_duration(first_of(
          annotations, {"kerf.dev/gang-timeout", "gang.scheduling.koordinator.sh/waiting-time"})),
      .group = read_group(
          first_of(annotations, {"kerf.dev/gang-group", "gang.scheduling.koordinator.sh/groups"}),
          gang),
      .topology = decode_gang_topology(annotations)};
  if (gang_spec.timeout == Millis()) gang_spec.timeout.reset();
  const Json size =
      first_of(annotations, {"kerf.dev/gang-size", "gang.scheduling.koordinator.sh/min-available"});
  if (size.exists()) gang_spec.minimum = static_cast<int>(size.integer(1, kMaxGangSize));
  return gang_spec;
}

bool is_a_gang_toggle(const Json& annotation) {
  return annotation.text() == "true" || annotation.text() == "false";
}

std::string gang_name_in(const Json& pod) {
  std::string name =
      first_of(pod["metadata"]["labels"],
               {names::kGangLabel, "scheduling.x-k8s.io/pod-group",
                "pod-group.scheduling.sigs.k8s.io", "pod-group.scheduling.sigs.k8s.io/name"})
          .text();
  if (name.empty()) {
    name = first_of(pod["metadata"]["annotations"],
                    {"gang.scheduling.koordinator.sh/name", "scheduling.k8s.io/group-name",
                     "scheduling.volcano.sh/group-name", "pod-group-name"})
               .text();
  }
  return name.empty() ? pod["spec"]["schedulingGroup"]["podGroupName"].text() : name;
}

void decode_gang_of_pod(const Json& pod, SchedulingPolicy& scheduling) {
  const Json labels = pod["metadata"]["labels"];
  const Json annotations = pod["metadata"]["annotations"];
  const std::string name = gang_name_in(pod);
  scheduling.role_topology = Shared(RoleTopology{decode_role_topology(annotations)});
  Json size =
      first_of(annotations, {"kerf.dev/gang-size", "gang.scheduling.koordinator.sh/min-available"});
  if (!size.exists()) size = labels["pod-group.scheduling.sigs.k8s.io/min-available"];
  if (labels["kerf.dev/gang-size"].exists() && !size.exists()) {
    labels["kerf.dev/gang-size"].reject("has to be an annotation.");
  }
  if (name.empty()) {
    // Some controllers copy their object's annotations to its pods.
    const Json toggle = annotations[names::kGangLabel];
    if (toggle.exists() && !is_a_gang_toggle(toggle)) toggle.reject("has to be a label.");
    if (pod["metadata"]["ownerReferences"].exists()) {
      scheduling.gang_spec = Shared(decode_gang_annotations(annotations, ""));
    } else if (size.exists()) {
      size.reject("needs the label kerf.dev/gang, which names the gang.");
    }
    return;
  }
  scheduling.gang = namespaced_name(namespace_of(pod), name);
  scheduling.role = annotations["volcano.sh/task-spec"].text();
  if (scheduling.role.empty()) {
    scheduling.role =
        first_of(labels, {"volcano.sh/task-spec", "kai.scheduler/subgroup-name"}).text();
  }
  GangSpec gang_spec = decode_gang_annotations(annotations, scheduling.gang);
  if (size.exists()) gang_spec.minimum = static_cast<int>(size.integer(1, kMaxGangSize));
  scheduling.gang_spec = Shared(std::move(gang_spec));
}

}  // namespace kerf
