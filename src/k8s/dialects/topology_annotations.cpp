#include "k8s/dialects/topology_annotations.h"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>
#include <fmt/format.h>

#include "base/text.h"
#include "k8s/dialects/gang_codec.h"
#include "k8s/fields/names.h"
#include "model/topology.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxRank = 1'000'000;

// A LeaderWorkerSet's pods also have a StatefulSet's index, so its own label comes first.
constexpr std::array<std::string_view, 6> kRankLabels = {"leaderworkerset.sigs.k8s.io/worker-index",
                                                         "training.kubeflow.org/replica-index",
                                                         "batch.kubernetes.io/job-completion-index",
                                                         "volcano.sh/task-index",
                                                         "apps.kubernetes.io/pod-index",
                                                         "kueue.x-k8s.io/pod-group-pod-index"};

int read_segment_size(const Json& size) { return static_cast<int>(size.integer(1, kMaxGangSize)); }

// Reads a segment's size and its levels, each of which is of no use without the other.
void add_segments(const Json& size, const Json& required, const Json& preferred,
                  TopologyRules& rules) {
  if (size.exists() && required.text().empty() && preferred.text().empty()) {
    required.reject("is missing, although a segment's size is given.");
  }
  for (const Json* level : {&required, &preferred}) {
    if (level->text().empty()) continue;
    if (!size.exists()) size.reject("is missing, although a segment's topology is given.");
    rules.segments.push_back({read_segment_size(size), level->text(), level == &required});
  }
}

// Calls `read` with the JSON that an annotation holds, and reports any problem on the annotation.
void read_embedded(const Json& annotation, absl::FunctionRef<void(const Json&)> read) {
  if (!annotation.exists()) return;
  JsonDocument document;
  const auto root = document.parse(annotation.text());
  if (!root) {
    annotation.reject("is not JSON.");
    return;
  }
  read(*root);
  if (const auto problem = root->take_problem()) {
    annotation.reject("is invalid: " + problem->message);
  }
}

// Koordinator lists its layers in any order. Each beyond the first of its strategy becomes a
// segment of all members, which leaves it to the tree which of them is the narrower.
void add_gather_strategy(const Json& spec, TopologyRules& rules) {
  for (const Json& rule : spec["gatherStrategy"].items()) {
    const std::string layer = rule["layer"].text();
    const std::string strategy = rule["strategy"].text();
    if (layer.empty()) rule["layer"].reject("is missing.");
    if (const auto multiple = rule["podCountMultiple"].integer(0, kMaxGangSize); multiple > 1) {
      rules.segments.push_back({static_cast<int>(multiple), layer});
    }
    if (strategy.empty()) continue;
    const bool must = strategy == "MustGather";
    if (!must && strategy != "PreferGather") {
      rule["strategy"].reject_value("not MustGather or PreferGather.");
    }
    std::string& level = must ? rules.required_level : rules.preferred_level;
    if (level.empty()) {
      level = layer;
    } else if (level != layer) {
      rules.segments.push_back({SegmentRule::kAll, layer, must});
    }
  }
}

void limit_segments(const Json& annotation, TopologyRules& rules) {
  if (rules.segments.size() <= kMaxTopologyLevels) return;
  annotation.reject(fmt::format("has more than the limit of {} rules.", kMaxTopologyLevels));
  rules.segments.clear();
}

}  // namespace

TopologyRules decode_gang_topology(const Json& annotations) {
  TopologyRules rules{.required_level = annotations["kerf.dev/gang-topology"].text(),
                      .preferred_level = annotations["kerf.dev/gang-preferred-topology"].text(),
                      .one_model = annotations["kerf.dev/gang-one-model"].boolean()};
  add_segments(annotations["kerf.dev/gang-segment-size"],
               annotations["kerf.dev/gang-segment-topology"],
               annotations["kerf.dev/gang-segment-preferred-topology"], rules);
  const Json kais_level = annotations["kai.scheduler/topology-required-placement"];
  const TopologyRules kais{kais_level.text(),
                           annotations["kai.scheduler/topology-preferred-placement"].text()};
  if (rules.conflicts_with(kais)) kais_level.reject_value("unlike kerf.dev/gang-topology.");
  rules.merge(kais);
  const Json koordinators = annotations["gang.scheduling.koordinator.sh/network-topology-spec"];
  read_embedded(koordinators, [&rules](const Json& spec) { add_gather_strategy(spec, rules); });
  limit_segments(koordinators, rules);
  return rules;
}

TopologyRules decode_role_topology(const Json& annotations) {
  TopologyRules rules;
  add_segments(annotations["kai.scheduler/segment-size"],
               annotations["kai.scheduler/segment-topology-required-placement"],
               annotations["kai.scheduler/segment-topology-preferred-placement"], rules);
  // Kueue has chosen the domain of such a pod itself, and has written that into its node selector.
  if (annotations["kueue.x-k8s.io/workload"].exists()) return rules;
  rules.required_level = annotations["kueue.x-k8s.io/podset-required-topology"].text();
  rules.preferred_level = annotations["kueue.x-k8s.io/podset-preferred-topology"].text();
  add_segments(annotations["kueue.x-k8s.io/podset-slice-size"],
               annotations["kueue.x-k8s.io/podset-slice-required-topology"], Json(), rules);
  const Json nested = annotations["kueue.x-k8s.io/podset-slice-required-topology-constraints"];
  read_embedded(nested, [&rules](const Json& list) {
    for (const Json& rule : list.items()) add_segments(rule["size"], rule["topology"], {}, rules);
  });
  limit_segments(nested, rules);
  return rules;
}

std::optional<int> decode_rank(const Json& metadata) {
  // Another system's index is only a hint, so one that cannot be read is passed over.
  const auto read_index = [](const Json& value) -> std::optional<int> {
    const auto index = value.exists() ? parse_unsigned(value.text()) : std::nullopt;
    return index && *index <= kMaxRank ? std::optional(static_cast<int>(*index)) : std::nullopt;
  };
  const Json labels = metadata["labels"];
  for (const std::string_view key : kRankLabels) {
    if (const auto index = read_index(labels[key])) return index;
  }
  const Json own = labels[names::kRankLabel];
  if (own.exists()) return static_cast<int>(own.integer(0, kMaxRank));
  const Json annotations = metadata["annotations"];
  if (annotations[names::kRankLabel].exists()) {
    annotations[names::kRankLabel].reject("has to be a label.");
  }
  return read_index(annotations["gang.scheduling.koordinator.sh/network-topology-index"]);
}

}  // namespace kerf
