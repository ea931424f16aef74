#include "k8s/objects/scheduling_policy_codec.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>

#include <absl/time/time.h>

#include "base/json_output.h"
#include "k8s/dialects/gang_codec.h"
#include "k8s/dialects/preemption_marks.h"
#include "k8s/fields/names.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/load_codec.h"

namespace kerf {
namespace {

// In the order of Preemptibility.
constexpr std::array<std::string_view, 4> kPreemptibilityNames = {"Always", "OnlyByReclaim",
                                                                  "NeverInAQueue", "Never"};

Lifespan lifespan_under(const std::string& kind) {
  if (kind == "DaemonSet" || kind == "Node") return Lifespan::kPartOfNode;
  const bool is_a_service = kind == "ReplicaSet" || kind == "Deployment" || kind == "StatefulSet" ||
                            kind == "ReplicationController";
  return is_a_service ? Lifespan::kService : Lifespan::kEnds;
}

// Karpenter's do-not-disrupt annotation protects a pod indefinitely, or for some time after it has
// started. Like Karpenter, Kerf ignores a value that is neither "true" nor a positive duration.
struct DisruptionBan {
  bool is_open_ended = false;
  Millis until;
};

DisruptionBan disruption_ban_of(const Json& pod) {
  const Json annotations = pod["metadata"]["annotations"];
  if (annotations[names::kMovableAnnotation].exists()) return {};
  const std::string value = annotations["karpenter.sh/do-not-disrupt"].text();
  absl::Duration duration;
  if (!absl::ParseDuration(value, &duration) || duration <= absl::ZeroDuration()) {
    return {value == "true"};
  }
  const auto start = parse_timestamp(pod["status"]["startTime"].text());
  constexpr absl::Duration kCentury = absl::Hours(876'000);
  if (!start || duration > kCentury) return {true};
  return {false, *start + Millis(absl::ToInt64Milliseconds(duration))};
}

// Returns whether a pod may be moved, or nothing if the pod does not say and a move would lose its
// work. A service expects occasional evictions, so it is movable unless it keeps data on its node.
std::optional<bool> movable(const Json& pod, Lifespan lifespan) {
  const Json annotations = pod["metadata"]["annotations"];
  // The value is not validated, because a typo in it must not keep the pod from running.
  if (const Json own = annotations[names::kMovableAnnotation]; own.exists()) {
    return own.text() == "true";
  }
  const std::string is_safe = annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"].text();
  if (is_safe == "false" || is_safe == "on-completion") return false;
  const auto is_on_the_node = [](const Json& volume) {
    return volume["hostPath"].exists() ||
           (volume["emptyDir"].exists() && volume["emptyDir"]["medium"].text() != "Memory");
  };
  const bool loses_nothing = lifespan == Lifespan::kService &&
                             std::ranges::none_of(pod["spec"]["volumes"].items(), is_on_the_node);
  return is_safe == "true" || loses_nothing ? std::optional(true) : std::nullopt;
}

}  // namespace

void read_queue(const Json& metadata, SchedulingPolicy& scheduling) {
  const Json labels = metadata["labels"];
  const Json annotations = metadata["annotations"];
  scheduling.queue = labels[names::kQueueLabel].text();
  if (!scheduling.queue.empty()) return;
  if (annotations[names::kQueueLabel].exists()) {
    annotations[names::kQueueLabel].reject("has to be a label.");
  }
  for (const std::string_view key : names::kQueueLabels) {
    if (scheduling.queue.empty()) scheduling.queue = labels[key].text();
  }
  scheduling.queue_is_optional = !scheduling.queue.empty();
}

std::optional<Millis> read_checkpoint_time(const Json& metadata) {
  const Json annotation = metadata["annotations"][names::kCheckpointAnnotation];
  return annotation.exists() ? parse_date_and_time(annotation.text()) : std::nullopt;
}

OwnerRef decode_controller(const Json& object) {
  OwnerRef controller;
  for (const Json& owner : object["metadata"]["ownerReferences"].items()) {
    if (!owner["controller"].boolean()) continue;
    controller = {owner["apiVersion"].text(), owner["kind"].text(), owner["name"].text(),
                  owner["uid"].text()};
  }
  return controller;
}

SchedulingPolicy decode_scheduling_policy(const Json& pod) {
  const Json metadata = pod["metadata"];
  const Json spec = pod["spec"];
  SchedulingPolicy scheduling{
      .run_time = read_duration(metadata["annotations"][names::kRunTimeAnnotation]),
      .may_preempt = spec["preemptionPolicy"].text() != "Never",
      .other_scheduler = spec["schedulerName"].text() != names::kScheduler};
  if (spec["activeDeadlineSeconds"].exists()) {
    const Millis deadline(1000 * spec["activeDeadlineSeconds"].integer(0, 1LL << 32));
    scheduling.run_time = std::min(scheduling.run_time.value_or(deadline), deadline);
  }
  scheduling.notice =
      read_duration(metadata["annotations"][names::kNoticeAnnotation]).value_or(Millis());
  scheduling.checkpointed_at = read_checkpoint_time(metadata);
  scheduling.evict_at = parse_timestamp(metadata["annotations"][names::kEvictAtAnnotation].text());
  read_queue(metadata, scheduling);
  decode_gang_of_pod(pod, scheduling);
  OwnerRef controller = decode_controller(pod);
  scheduling.controller = {std::move(controller.kind), std::move(controller.name)};
  if (const auto marked = marked_preemptibility(metadata)) {
    scheduling.preemptibility = *marked;
  } else if (metadata["labels"]["kai.scheduler/queue"].exists()) {
    using Priority = std::numeric_limits<std::int32_t>;
    scheduling.preemptibility = kais_default(
        static_cast<std::int32_t>(spec["priority"].integer(Priority::min(), Priority::max())));
  }
  scheduling.lifespan = metadata["annotations"]["kubernetes.io/config.mirror"].exists()
                            ? Lifespan::kPartOfNode
                            : lifespan_under(scheduling.controller.kind);
  for (const Json& container : spec["containers"].items()) {
    const Json resources = container["resources"];
    const auto [tier, amounts] =
        read_tier_amounts(resources[resources["requests"].exists() ? "requests" : "limits"]);
    scheduling.tier = std::max(scheduling.tier, tier);
    scheduling.tier_request += amounts;
  }
  const DisruptionBan ban = disruption_ban_of(pod);
  scheduling.movable = ban.is_open_ended ? std::optional(false) : movable(pod, scheduling.lifespan);
  scheduling.protected_until = ban.until;
  return scheduling;
}

std::string encode_binding_record(const BindingRecord& binding_record,
                                  const std::optional<SettingsAtBinding>& terms) {
  JsonValue root = {{"version", 1}};
  if (!binding_record.reservation.empty()) root["reservation"] = binding_record.reservation;
  if (!binding_record.moved_from.empty()) root["movedFrom"] = binding_record.moved_from;
  if (const auto& start = binding_record.start) {
    root["gangStart"] = {{"id", start->id}, {"size", start->size}, {"next", start->next}};
    if (start->is_spare) root["gangStart"]["spare"] = true;
  }
  if (terms) {
    root["terms"] = {
        {"queue", terms->queue},
        {"queueIsOptional", terms->queue_is_optional},
        {"preemptible", kPreemptibilityNames.at(static_cast<std::size_t>(terms->preemptibility))}};
  }
  return to_json_text(root);
}

BindingRecord decode_binding_record(const std::string& annotation) {
  if (annotation.empty()) return {};
  JsonDocument document;
  const auto root = document.parse(annotation);
  if (!root || (*root)["version"].text() != "1") return {};
  BindingRecord binding_record{(*root)["reservation"].text(), {}, (*root)["movedFrom"].text()};
  if (const Json start = (*root)["gangStart"]; start.exists()) {
    binding_record.start = {start["id"].text(),
                            static_cast<int>(start["size"].integer(1, kMaxGangSize)),
                            start["next"].texts(), start["spare"].boolean()};
  }
  return root->take_problem() ? BindingRecord() : binding_record;
}

std::optional<SettingsAtBinding> decode_settings_at_binding(const std::string& annotation) {
  if (annotation.empty()) return std::nullopt;
  JsonDocument document;
  const auto root = document.parse(annotation);
  if (!root || (*root)["version"].text() != "1") return std::nullopt;
  const Json terms = (*root)["terms"];
  const auto* const name = std::ranges::find(kPreemptibilityNames, terms["preemptible"].text());
  if (name == kPreemptibilityNames.end()) return std::nullopt;
  return SettingsAtBinding{terms["queue"].text(), terms["queueIsOptional"].boolean(),
                           static_cast<Preemptibility>(name - kPreemptibilityNames.begin())};
}

}  // namespace kerf
