#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "k8s/json/json.h"
#include "k8s/objects/binding_conditions.h"
#include "model/resource_claim.h"

namespace kerf {

// What it takes to write to ResourceClaims, and the truest picture of each: the watch's, or the
// answer to a write while the watch is behind that. Drivers' config stays here, out of snapshots.
class ClaimRecords {
 public:
  struct Record {
    ResourceClaim stored;
    std::string uid;
    std::uint64_t version = 0;
    bool has_finalizer = false;
    // JSON lists, or empty.
    std::string config;
    std::string tolerating_requests;
    DevicePreparation preparation;
    bool is_ahead_of_watch = false;  // Of the watch.
    MaybeAllocation being_written;

    // A write under way holds its devices, even if its pod goes meanwhile.
    ResourceClaim for_the_engine() const;
  };

  // Both return null if it is no news. `stored` is what `object` decodes to.
  const Record* put_watched(ResourceClaim stored, const Json& object);
  const Record* put_written(ResourceClaim stored, const Json& object);
  const Record* set_being_written(const std::string& name, const MaybeAllocation& allocation);
  void erase(const std::string& name) { records_.erase(name); }
  // Null if there is none.
  const Record* find(const std::string& name) const;

  void put_class(const Json& object);
  void erase_class(const std::string& name) { class_configs_.erase(name); }
  // A JSON list, or empty.
  std::string config_of_class(const std::string& name) const;

  void put_slice(const Json& object);
  void erase_slice(const std::string& name) { slices_.erase(name); }
  // Of those of its devices that are published with binding conditions.
  ConditionsByDevice binding_conditions_of(const DeviceAllocation& allocation) const;

 private:
  struct SliceConditions {
    std::int64_t generation = 0;
    ConditionsByDevice devices;
  };

  std::map<std::string, SliceConditions> slices_;  // By name; only those that have any.
  absl::flat_hash_map<std::string, Record> records_;
  absl::flat_hash_map<std::string, std::string> class_configs_;
};

inline constexpr std::string_view kClaimFinalizer = "resource.kubernetes.io/delete-protection";

}  // namespace kerf
