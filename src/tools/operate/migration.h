#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "infra/http/http_client.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {

// A Migration object: one pod's move, and how far it has come.
//
//   Pending ──► Reserving ──► Evicting ──► Landing ──► Succeeded
//
// Any of them may end in Failed. The pod is evicted in Evicting, and only if its room is reserved.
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

  std::string pod;
  std::string pod_uid;  // Filled in at the start, if the spec has none.
  std::string node;
  std::vector<std::string> gpu_uuids;
  std::string reason;
  Millis timeout{600'000};  // Until the eviction, and again from there.

  Phase phase = Phase::kPending;
  Millis since;
  std::string message;
  ControllerRef controller;
  std::string reservation_uid;
  std::string replacement;

  bool has_ended() const { return phase >= Phase::kSucceeded; }
  std::string path() const;
  std::string reservation_path() const;
};

std::string_view name_of(Migration::Phase phase);

// The caller must check object.take_problem().
Migration decode_migration(const Json& object);

HttpRequest create_migration_request(const Migration& migration);
// Applies only to the version that was read, so that two programs cannot both take a step.
HttpRequest migration_status_request(const Migration& migration);
// Of the room that `pod` needs, at the migration's destination, for any pod of its controller.
HttpRequest create_reservation_request(const Migration& migration, const PodObject& pod,
                                       const Json& object);

}  // namespace kerf
