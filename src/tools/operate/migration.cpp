#include "tools/operate/migration.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json_output.h"
#include "k8s/client/api.h"
#include "k8s/dialects/gang_codec.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, 6> kPhases = {"Pending", "Reserving", "Evicting",
                                                     "Landing", "Succeeded", "Failed"};
constexpr const char* kApiVersion = "kerf.dev/v1alpha1";

std::string as_duration(Millis time) { return fmt::format("{}ms", time.count()); }

// Returns the limits of one container that requests as much as the whole pod.
nlohmann::json amounts_of(const PodObject& pod) {
  const Request& request = pod.pod.request;
  nlohmann::json amounts = {{"cpu", fmt::format("{}m", request.cpu.count())},
                            {"memory", std::to_string(request.memory.count())}};
  for (const ResourceUse& use : pod.pod.constraints->resources) {
    if (!use.only_where_listed) amounts[use.name] = std::to_string(use.amount);
  }
  if (pod.gpu_containers.empty()) return amounts;
  const ContainerGpuRequest gpus{request.gpu, pod.gpu_containers.front().request.resource};
  for (const auto& [name, amount] : gpus.native_amounts()) amounts[name] = std::to_string(amount);
  return amounts;
}

// Returns the pod template of a reservation. Its limits and tolerations come from a user's pod and
// may have very many keys. Adding those to a JsonValue one by one would take quadratic time,
// whereas converting the finished tree does not.
nlohmann::json template_of(const PodObject& pod, const BoundPod& resolved, const Json& object) {
  nlohmann::json labels = nlohmann::json::object();
  if (const SchedulingPolicy& scheduling = *resolved.constraints->scheduling;
      !scheduling.queue.empty()) {
    // Another system's label names a queue that need not exist.
    labels[std::string(scheduling.queue_is_optional ? names::kQueueLabels[1]
                                                    : names::kQueueLabel)] = scheduling.queue;
  }
  nlohmann::json spec = {
      {"containers", {{{"name", "pod"}, {"resources", {{"limits", amounts_of(pod)}}}}}}};
  if (const Json tolerations = object["spec"]["tolerations"]; tolerations.exists()) {
    spec["tolerations"] = nlohmann::json::parse(tolerations.dump());
  }
  nlohmann::json metadata = {{"labels", labels}};
  const Request& request = pod.pod.request;
  if (request.has_share() && std::ranges::any_of(pod.gpu_uuids(), is_placement_id)) {
    metadata["annotations"][std::string(names::kIsolationAnnotation)] = "mig";
  }
  if (resolved.request.extras->names_vendor) {
    metadata["annotations"][std::string(names::kVendorAnnotation)] =
        name_of(resolved.request.pool.vendor());
  }
  if (!resolved.request.models.empty()) {
    metadata["annotations"][std::string(names::kModelsAnnotation)] =
        absl::StrJoin(resolved.request.models, "|");
  }
  return {{"metadata", metadata}, {"spec", spec}};
}

}  // namespace

std::string Migration::path() const {
  return path_in_namespace(name_space, "migrations", name, names::kApi);
}

std::string Migration::reservation_path() const {
  return path_in_namespace(name_space, "reservations", "move-" + uid, names::kApi);
}

std::string_view name_of(Migration::Phase phase) {
  return kPhases[static_cast<std::size_t>(phase)];
}

Migration decode_migration(const Json& object) {
  const Json metadata = object["metadata"];
  const Json spec = object["spec"];
  const Json status = object["status"];
  Migration migration{
      .name_space = namespace_of(object),
      .name = metadata["name"].text(),
      .uid = metadata["uid"].text(),
      .resource_version = metadata["resourceVersion"].text(),
      .created = parse_timestamp(metadata["creationTimestamp"].text()).value_or(Millis()),
      .pod = spec["pod"].text(),
      .pod_uid = (spec["podUID"].exists() ? spec : status)["podUID"].text(),
      .node = spec["node"].text(),
      .gpu_uuids = spec["gpus"].texts(),
      .reason = spec["reason"].text(),
      .batch = spec["batch"]["name"].text(),
      .batch_size = static_cast<std::size_t>(
          std::max<std::int64_t>(spec["batch"]["size"].integer(0, kMaxGangSize), 1)),
      .message = status["message"].text(),
      .controller = {status["controller"]["kind"].text(), status["controller"]["name"].text()},
      .reservation_uid = status["reservationUID"].text(),
      .replacement = status["replacement"].text()};
  migration.timeout = read_duration(spec["timeout"]).value_or(migration.timeout);
  migration.since = parse_timestamp(status["since"].text()).value_or(migration.created);
  if (const auto* phase = std::ranges::find(kPhases, status["phase"].text());
      phase != kPhases.end()) {
    migration.phase = static_cast<Migration::Phase>(phase - kPhases.begin());
  }
  return migration;
}

HttpRequest create_migration_request(const Migration& migration) {
  JsonValue object = {{"apiVersion", kApiVersion},
                      {"kind", "Migration"},
                      {"metadata", {{"generateName", "defrag-"}}},
                      {"spec",
                       {{"pod", migration.pod},
                        {"podUID", migration.pod_uid},
                        {"node", migration.node},
                        {"gpus", migration.gpu_uuids},
                        {"reason", migration.reason},
                        {"timeout", as_duration(migration.timeout)}}}};
  if (!migration.batch.empty()) {
    object["spec"]["batch"] = {{"name", migration.batch}, {"size", migration.batch_size}};
  }
  return json_request("POST",
                      path_in_namespace(migration.name_space, "migrations", "", names::kApi),
                      to_json_text(object));
}

HttpRequest migration_status_request(const Migration& migration) {
  const JsonValue status = {
      {"phase", name_of(migration.phase)},
      {"since", format_timestamp(migration.since)},
      {"message", migration.message},
      {"podUID", migration.pod_uid},
      {"controller", {{"kind", migration.controller.kind}, {"name", migration.controller.name}}},
      {"reservationUID", migration.reservation_uid},
      {"replacement", migration.replacement}};
  return merge_patch(migration.path() + "/status",
                     to_json_text({{"metadata", {{"resourceVersion", migration.resource_version}}},
                                   {"status", status}}));
}

HttpRequest create_reservation_request(const Migration& migration, const PodObject& pod,
                                       const BoundPod& resolved, const Json& object) {
  const ControllerRef& controller = pod.pod.constraints->scheduling->controller;
  const JsonValue owner = {{"apiVersion", kApiVersion},
                           {"kind", "Migration"},
                           {"name", migration.name},
                           {"uid", migration.uid}};
  const JsonValue reservation = {
      {"apiVersion", kApiVersion},
      {"kind", "Reservation"},
      {"metadata",
       {{"name", "move-" + migration.uid}, {"ownerReferences", JsonValue::array({owner})}}},
      {"spec",
       {{"owners", {{{"controller", {{"kind", controller.kind}, {"name", controller.name}}}}}},
        {"lifetime", as_duration((migration.timeout * 2) + Millis(60'000))},
        {"node", migration.node},
        {"gpus", migration.gpu_uuids},
        {"movingFrom", pod.node_name},
        {"template", JsonValue(template_of(pod, resolved, object))}}}};
  return json_request("POST",
                      path_in_namespace(migration.name_space, "reservations", "", names::kApi),
                      to_json_text(reservation));
}

}  // namespace kerf
