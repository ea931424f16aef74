#include "tools/operate/migration_steps.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "k8s/client/write_queue.h"
#include "k8s/objects/reservation_codec.h"
#include "scheduler/defrag/movability.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {
namespace {

using Phase = Migration::Phase;

// A reason not to evict the pod. The migration waits for a transient one, and fails for any other.
struct Objection {
  std::string message;
  bool is_transient = false;
};

// Checks, just before an eviction, that the pod may still be moved and that its replacement would
// be placed on the reservation.
std::optional<Objection> objection_to(const Migration& migration, DryRun& dry_run) {
  const PlanningContext& planning = dry_run.planning();
  const auto pod = dry_run.find_by_uid(migration.pod_uid);
  const auto reservation = dry_run.find_by_uid(migration.reservation_uid);
  if (!planning.ledger().find_node(migration.node)) {
    return Objection{"Its destination has vanished."};
  }
  const auto source = pod ? dry_run.location_of(*pod) : std::nullopt;
  const auto destination = reservation ? dry_run.location_of(*reservation) : std::nullopt;
  if (!source || !destination) {
    return Objection{"The pod or its reservation has not been seen on a node yet.", true};
  }

  const GpuSet gpus =
      gpus_of(planning.ledger().find_booking(destination->node, *reservation)->gpus);
  Transaction transaction(planning.ledger());
  Nominator::unbook_all(planning.nominator().backfills(), transaction);
  transaction.release(*reservation, destination->node);
  const auto immovable =
      why_immovable(planning, {}, source->node, *planning.ledger().find_booking(source->node, *pod),
                    migration.batch.empty() ? Moving::kAlone : Moving::kWithItsGang);
  // The cooldown applies only to planning, and the API server enforces disruption budgets.
  if (immovable && immovable != ImmovableReason::kInCooldown &&
      immovable != ImmovableReason::kBudget) {
    return Objection{fmt::format("It may not move: {}.", describe(*immovable)),
                     immovable == ImmovableReason::kGang};
  }
  transaction.release(*pod, source->node);
  const auto decision = planning.placer().place_on(dry_run.pod_of(*pod), destination->node, gpus);
  if (decision && gpus_of(decision->gpus) == gpus) return std::nullopt;
  return Objection{"Its destination can no longer take it."};
}

std::optional<Objection> why_not_ready(std::span<const Migration> batch) {
  if (batch.size() < batch.front().batch_size) {
    return Objection{"Its batch lacks some of its Migrations.", true};
  }
  if (contains(batch, Phase::kFailed, &Migration::phase)) {
    return Objection{"Another move of its batch has failed."};
  }
  if (std::ranges::any_of(batch,
                          [](const Migration& one) { return one.phase < Phase::kEvicting; })) {
    return Objection{"It waits for the other reservations of its batch.", true};
  }
  return std::nullopt;
}

// Checks all migrations of a batch, before its first eviction.
std::optional<Objection> objection_to(std::span<const Migration> batch, const Snapshot& snapshot) {
  if (auto objection = why_not_ready(batch)) return objection;
  DryRun dry_run(snapshot);
  dry_run.engine().report();
  for (const Migration& migration : batch) {
    if (auto objection = objection_to(migration, dry_run)) return objection;
  }
  return std::nullopt;
}

// One step of a migration. It has a function for each phase.
class Step {
 public:
  Step(Migration& migration, std::span<const Migration> batch, ApiClient& api,
       ClusterMirror& mirror)
      : migration_(&migration), batch_(batch), api_(&api), mirror_(&mirror) {}

  Result<> take() {
    switch (migration_->phase) {
      case Phase::kPending:
        return reserve();
      case Phase::kReserving:
        return await_reservation();
      case Phase::kEvicting:
        return evict();
      case Phase::kLanding:
        return await_replacement();
      default:
        return {};
    }
  }

 private:
  // Returns nothing if there is no such object.
  Result<std::optional<Json>> get(const std::string& path, JsonDocument& document) const {
    const HttpResponse response = api_->call({.path = path});
    if (response.status == 404) return std::nullopt;
    const Result<Json> object = parse_response(response, document);
    if (!object) return failed("cannot read {}: {}", path, object.error().message);
    return *object;
  }

  // Returns nothing once the pod is gone, replaced, finished or terminating.
  Result<std::optional<PodObject>> get_pod() {
    pod_object_ = KERF_TRY(
        get(path_in_namespace(migration_->name_space, "pods", migration_->pod), pod_document_));
    if (!pod_object_) return std::nullopt;
    PodObject pod = decode_pod(*pod_object_);
    const bool is_another = !migration_->pod_uid.empty() && pod.uid != migration_->pod_uid;
    if (is_another || pod.finished || pod.pod.constraints->terminating) return std::nullopt;
    return pod;
  }

  Result<std::optional<PodObject>> get_reservation() {
    JsonDocument document;
    const auto object = KERF_TRY(get(migration_->reservation_path(), document));
    return object ? std::optional(decode_reservation(*object)) : std::nullopt;
  }

  Result<> enter(Phase phase, std::string message) {
    if (phase == migration_->phase && message == migration_->message) return {};
    Migration next = *migration_;
    if (phase != next.phase) next.since = api_->now();
    next.phase = phase;
    next.message = std::move(message);
    const HttpResponse response = api_->call(migration_status_request(next));
    // Another program has taken a step, or the migration was deleted. The next list will tell.
    if (response.status == 409 || response.status == 404) return {};
    if (!response.ok()) {
      return failed("cannot update {}: {}", next.path(), describe_failure(response));
    }
    *migration_ = std::move(next);
    // If this deletion fails, the reservation ends with its lifetime or its owner.
    if (migration_->has_ended()) {
      api_->call({.method = "DELETE", .path = migration_->reservation_path()});
    }
    return {};
  }

  Result<> give_up(const std::string& why) {
    return enter(Phase::kFailed,
                 why + (migration_->phase == Phase::kLanding ? "" : " The pod was not evicted."));
  }

  Result<> wait(const std::string& why) {
    const Millis began =
        migration_->phase == Phase::kLanding ? migration_->since : migration_->created;
    return api_->now() > began + migration_->timeout ? give_up("Time ran out. " + why)
                                                     : enter(migration_->phase, why);
  }

  Result<> reserve() {
    const auto pod = KERF_TRY(get_pod());
    if (!pod || pod->node_name.empty()) return give_up("There is no such pod on a node.");
    migration_->pod_uid = pod->uid;
    migration_->controller = pod->pod.constraints->scheduling->controller;
    if (migration_->controller.kind.empty()) return give_up("No controller would create it again.");
    const Snapshot snapshot = mirror_->snapshot();
    const auto resolved = std::ranges::find(
        snapshot.running, pod->uid,
        [](const BoundPod& one) -> const std::string& { return one.constraints->uid; });
    if (resolved == snapshot.running.end()) return wait("The pod has not been seen on a node yet.");
    const HttpResponse response =
        api_->call(create_reservation_request(*migration_, *pod, *resolved, *pod_object_));
    if (response.ok() || response.status == 409) {
      return enter(Phase::kReserving, "It waits for its reservation.");
    }
    const std::string why = "Its reservation was refused: " + describe_failure(response);
    return is_final_refusal(response) ? give_up(why) : wait(why);
  }

  Result<> await_reservation() {
    const auto reservation = KERF_TRY(get_reservation());
    if (!reservation || reservation->finished) return give_up("Its reservation has ended.");
    if (reservation->node_name.empty()) {
      const std::string& why = reservation->why_unscheduled.message;
      return wait(why.empty() ? "It waits for its reservation."
                              : "It waits for its reservation. " + why);
    }
    migration_->reservation_uid = reservation->uid;
    return enter(Phase::kEvicting, "Its new place is reserved.");
  }

  Result<> evict() {
    const auto land = [this] {
      return enter(Phase::kLanding, "It waits for the pod's replacement.");
    };
    // Once one member has gone, the others are of no use where they are.
    const bool is_under_way = contains(batch_, Phase::kLanding, &Migration::phase) ||
                              contains(batch_, Phase::kSucceeded, &Migration::phase);
    if (!KERF_TRY(get_pod())) {
      return is_under_way || !why_not_ready(batch_)
                 ? land()
                 : give_up("The pod has gone before its batch was ready.");
    }
    const auto reservation = KERF_TRY(get_reservation());
    if (!reservation || reservation->finished) {
      return give_up("Its reservation has ended, or another pod took it.");
    }
    mirror_->poll(Millis());
    if (!mirror_->is_current()) return wait("Kerf is not in step with the cluster.");
    if (const auto objection =
            is_under_way ? std::nullopt : objection_to(batch_, mirror_->snapshot())) {
      return objection->is_transient ? wait(objection->message) : give_up(objection->message);
    }
    const HttpResponse response =
        api_->call(eviction_request(migration_->name_space, migration_->pod, migration_->pod_uid));
    if (response.ok() || response.status == 404) return land();
    // An eviction without a response may have happened, so the migration must stay in this phase.
    if (response.status == 0) {
      return failed("cannot evict {}: {}", migration_->pod, describe_failure(response));
    }
    const std::string why = "Its eviction was refused: " + describe_failure(response);
    return is_final_refusal(response) ? give_up(why) : wait(why);
  }

  Result<> await_replacement() {
    JsonDocument document;
    const auto pods =
        KERF_TRY(get(path_in_namespace(migration_->name_space, "pods") +
                         "?fieldSelector=" + url_escape("spec.nodeName=" + migration_->node),
                     document));
    for (const Json& object : pods ? (*pods)["items"].items() : std::vector<Json>()) {
      const PodObject pod = decode_pod(object);
      if (pod.binding_record->reservation != migration_->reservation_uid) continue;
      migration_->replacement = pod.pod.name;
      return enter(Phase::kSucceeded,
                   fmt::format("{} has taken its place on {}.", pod.pod.name, pod.node_name));
    }
    return wait("It waits for the pod's replacement.");
  }

  Migration* migration_;
  std::span<const Migration> batch_;
  ApiClient* api_;
  ClusterMirror* mirror_;
  JsonDocument pod_document_;
  std::optional<Json> pod_object_;
};

}  // namespace

Result<> advance(std::span<Migration> batch, ApiClient& api, ClusterMirror& mirror) {
  for (Migration& migration : batch) KERF_TRY(Step(migration, batch, api, mirror).take());
  return {};
}

}  // namespace kerf
