#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "infra/http/http_client.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {

// A Migration object, which records the move of one pod to another node or GPU, and its progress.
//
//   Pending ──► Reserving ──► Evicting ──► Landing ──► Succeeded
//
// Any phase may end in Failed. The pod is evicted in Evicting, and only once a Reservation holds
// room at its destination. In Landing, its controller creates the replacement that takes that room.
struct Migration {
  enum class Phase : std::uint8_t {
    kPending,
    kReserving,
    kEvicting,
    kLanding,
    kSucceeded,
    kFailed
  };

  std::string name_space;
  std::string name;
  std::string uid;
  std::string resource_version;
  Millis created;

  // The spec.
  std::string pod;
  std::string pod_uid;  // It is filled in at the start, if the spec has none.
  std::string node;     // The destination.
  std::vector<std::string> gpu_uuids;
  std::string reason;
  // Migrations with the same name here evict their pods together, once there are `batch_size`.
  std::string batch;
  std::size_t batch_size = 1;
  Millis timeout{600'000};  // The limit before the eviction, and again after it.

  // The status.
  Phase phase = Phase::kPending;
  Millis since;  // When the phase began.
  std::string message;
  ControllerRef controller;
  std::string reservation_uid;
  std::string replacement;  // The name of the pod that took the reservation.

  bool has_ended() const { return phase >= Phase::kSucceeded; }
  std::string path() const;
  std::string reservation_path() const;
};

std::string_view name_of(Migration::Phase phase);

// The caller must check object.take_problem().
Migration decode_migration(const Json& object);

HttpRequest create_migration_request(const Migration& migration);
// Writes the status, but only to the version that was read, so that two programs cannot both take
// the same step.
HttpRequest migration_status_request(const Migration& migration);
// Reserves the room that `pod` needs at the migration's destination, for any pod of its controller.
// `resolved` is the pod with what it inherits from its owners, and `object` is its JSON.
HttpRequest create_reservation_request(const Migration& migration, const PodObject& pod,
                                       const BoundPod& resolved, const Json& object);

}  // namespace kerf
