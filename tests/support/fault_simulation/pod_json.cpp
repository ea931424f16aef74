#include "support/fault_simulation/pod_json.h"

#include <fmt/format.h>

#include "base/json_output.h"
#include "k8s/fields/timestamp.h"

namespace kerf::test {
namespace {

// Returns a field with a string value and the comma before it, or nothing if the value is empty.
std::string FieldIfSet(const char* key, const std::string& value) {
  return value.empty() ? "" : fmt::format(R"(,"{}":"{}")", key, value);
}

std::string TimeIfSet(const char* key, std::optional<Millis> time) {
  return FieldIfSet(key, time ? format_timestamp(*time) : "");
}

std::string DurationOf(const PodSpec& spec) {
  return spec.run_seconds > 0 ? fmt::format("{}s", spec.run_seconds) : "";
}

std::string ControllerFields(const PodSpec& spec) {
  return fmt::format(R"("kind":"{}","name":"{}")", spec.is_service ? "ReplicaSet" : "Job",
                     spec.controller);
}

std::string MetadataField(const std::string& name, const StoredPod& pod) {
  const PodSpec& spec = pod.spec;
  std::string more = pod.terminating ? R"(,"deletionTimestamp":"soon")" : "";
  if (!spec.controller.empty() && !spec.is_reservation) {
    more += fmt::format(R"(,"ownerReferences":[{{"controller":true,{}}}])", ControllerFields(spec));
  }
  std::string annotations =
      FieldIfSet("kerf.dev/run-time", DurationOf(spec)) +
      FieldIfSet("kerf.dev/eviction-notice",
                 spec.notice_seconds > 0 ? fmt::format("{}s", spec.notice_seconds) : "") +
      FieldIfSet("kerf.dev/isolation", spec.in_instance ? "mig" : "") +
      TimeIfSet("kerf.dev/checkpointed-at", pod.checkpointed_at) +
      TimeIfSet("kerf.dev/evict-at", pod.evict_at);
  if (!spec.gang.empty()) {
    annotations += FieldIfSet("kerf.dev/gang-size", std::to_string(spec.gang_size)) +
                   FieldIfSet("kerf.dev/gang-topology", spec.in_one_zone ? "zone" : "");
  }
  if (!spec.gang.empty() && spec.in_segments) {
    annotations += FieldIfSet("kerf.dev/gang-segment-size", "2") +
                   FieldIfSet("kerf.dev/gang-segment-topology", "zone");
  }
  return fmt::format(
      R"("metadata":{{"namespace":"default","name":"{}","uid":"{}","resourceVersion":"{}",)"
      R"("creationTimestamp":"{}"{},"labels":{{"kerf.dev/queue":"{}","guarded":"{}"{}{}}},)"
      R"("annotations":{{"kerf.dev/gpus":{},"kerf.dev/admission":{}{}}}}})",
      name, pod.uid, pod.version, format_timestamp(pod.created), more, spec.queue, spec.guarded,
      FieldIfSet("kerf.dev/gang", spec.gang) +
          FieldIfSet("kerf.dev/rank", spec.rank ? std::to_string(*spec.rank) : ""),
      FieldIfSet("app", spec.app), to_json_text(pod.annotation), to_json_text(pod.binding_record),
      annotations);
}

std::string ContainersField(const PodSpec& spec) {
  return fmt::format(
      R"("containers":[{{"name":"main","ports":[{{"hostPort":{}}}],)"
      R"("resources":{{"limits":{{"cpu":{},"{}":{}{}}}}}}}])",
      spec.host_port ? 80 : 0, spec.cores, spec.by_claim ? "memory" : spec.gpu_resource(),
      spec.by_claim ? 0 : spec.gpu_amount(),
      spec.batch_cpu > 0 ? fmt::format(R"(,"{}":{})", kBatchCpu, spec.batch_cpu) : "");
}

// Returns the rule as a field of the pod's spec, with the comma before it.
std::string RuleField(const PodRule& rule) {
  if (rule.kind == PodRule::Kind::kNone) return "";
  const std::string term =
      fmt::format(R"("topologyKey":"{}","labelSelector":{{"matchLabels":{{"app":"{}"}}}})",
                  rule.by_zone ? "zone" : "kubernetes.io/hostname", rule.app);
  if (rule.kind == PodRule::Kind::kSpread) {
    return fmt::format(
        R"(,"topologySpreadConstraints":[{{"maxSkew":1,"whenUnsatisfiable":"{}",{}}}])",
        rule.is_preferred ? "ScheduleAnyway" : "DoNotSchedule", term);
  }
  return fmt::format(
      R"(,"affinity":{{"{}":{{"{}DuringSchedulingIgnoredDuringExecution":[{{{}}}]}}}})",
      rule.kind == PodRule::Kind::kAffinity ? "podAffinity" : "podAntiAffinity",
      rule.is_preferred ? "preferred" : "required",
      rule.is_preferred ? fmt::format(R"("weight":100,"podAffinityTerm":{{{}}})", term) : term);
}

std::string OwnerField(const PodSpec& spec) {
  if (!spec.moving_from.empty()) {
    return fmt::format(R"("controller":{{{}}})", ControllerFields(spec));
  }
  return fmt::format(R"("labelSelector":{{"matchLabels":{{"{}":"{}"}}}})",
                     spec.owner_app.empty() ? "guarded" : "app",
                     spec.owner_app.empty() ? "true" : spec.owner_app);
}

std::string ReservationJson(const std::string& name, const StoredPod& pod) {
  const PodSpec& spec = pod.spec;
  return fmt::format(
      R"({{{},"spec":{{"owners":[{{{}}}],"allocateOnce":{}{}{}{},)"
      R"("template":{{"metadata":{{"labels":{{"reserved":"true"{}}},)"
      R"("annotations":{{"kerf.dev/isolation":"{}"}}}},"spec":{{{}}}}}}},)"
      R"("status":{{"phase":"{}","nodeName":"{}","gpus":{}}}}})",
      MetadataField(name, pod), OwnerField(spec), !spec.is_reusable,
      FieldIfSet("node", spec.only_node), FieldIfSet("movingFrom", spec.moving_from),
      FieldIfSet("lifetime", DurationOf(spec)) +
          (spec.begins_in_seconds > 0
               ? TimeIfSet("startTime", pod.created + (Millis(1000) * spec.begins_in_seconds))
               : ""),
      FieldIfSet("app", spec.app), spec.in_instance ? "mig" : "none", ContainersField(spec),
      pod.phase, pod.node, pod.annotation.empty() ? "null" : pod.annotation);
}

}  // namespace

std::string PodJson(const std::string& name, const StoredPod& pod) {
  const PodSpec& spec = pod.spec;
  if (spec.is_reservation) return ReservationJson(name, pod);
  std::string more = RuleField(spec.rule);
  if (!spec.only_node.empty()) {
    more += fmt::format(R"(,"nodeSelector":{{"kubernetes.io/hostname":"{}"}})", spec.only_node);
  }
  if (spec.by_claim) {
    more += fmt::format(R"(,"resourceClaims":[{{"name":"c","resourceClaimName":"{}"}}])", pod.uid);
  }
  const std::string conditions =
      pod.node.empty()
          ? ""
          : fmt::format(R"(,"conditions":[{{"type":"PodScheduled","status":"True"{}}}])",
                        TimeIfSet("lastTransitionTime", pod.bound_at));
  const bool is_starting = spec.is_foreign && std::ssize(pod.gpus) < spec.gpus;
  return fmt::format(R"({{{},"spec":{{"schedulerName":"{}","priority":{},"nodeName":"{}",{}{}}},)"
                     R"("status":{{"phase":"{}"{}}}}})",
                     MetadataField(name, pod), spec.is_foreign ? "default-scheduler" : "kerf",
                     spec.priority, pod.node, ContainersField(spec), more,
                     pod.node.empty() || is_starting ? "Pending" : "Running",
                     FieldIfSet("nominatedNodeName", pod.nominated_node) + conditions);
}

}  // namespace kerf::test
