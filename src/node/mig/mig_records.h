#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/error.h"
#include "node/gpu/device.h"

namespace kerf {

// What the agent knows of an instance that it creates on demand.
//
//   kCreating ──► kCreated ──► kGone ──► the record is dropped, once nobody holds the placement
//       ▲                        │
//       └────────────────────────┘ after a reboot, for a pod that still holds it
struct MigRecord {
  enum class State : std::uint8_t {
    kCreating,  // Whatever is at the placement is the agent's, and may be only half made.
    kCreated,   // The GPU instance `gpu_instance` is the agent's.
    kGone,      // Whatever is at the placement is somebody else's.
  };

  State state = State::kCreating;
  unsigned gpu_instance = 0;
  std::string uuid;  // Empty until the instance has been complete once.
  // The instance has been created again, and differs from the one that its container was given.
  bool has_changed = false;

  bool operator==(const MigRecord&) const = default;
};

// The agent's MIG file. It alone tells the agent's instances from those of others, so a record is
// on disk before its instance is created.
struct MigRecords {
  std::string boot_id;
  std::map<std::string, MigRecord> by_placement;
  // A driver may tell the profiles only while MIG is on, so they are kept, by product.
  std::map<std::string, Shared<MigProfiles>> profiles;

  // Returns no records if the file is missing. A file that cannot be read is logged and renamed. No
  // instance survives a reboot, so all are kGone if the file is of another boot.
  static MigRecords load(const std::string& path, const std::string& boot_id);
  Result<> save(const std::string& path) const;

  // Marks the agent's instances in `discovery`, and fills in the profiles that it lacks.
  void annotate(Discovery& discovery) const;
  // Brings the records up to date with what the driver has just reported.
  void observe(const Discovery& discovery);

  bool operator==(const MigRecords&) const = default;
};

}  // namespace kerf
