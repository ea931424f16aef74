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

// Keeps what the ClaimBinder needs in order to write to ResourceClaims. It has the latest known
// version of each claim: the watch's, or the response to a write while the watch lags behind that.
//
// The opaque configuration of DRA drivers is kept here and not given to the engine, so that it
// never appears in a snapshot.
class ClaimRecords {
 public:
  struct Record {
    ResourceClaim stored;
    std::string uid;
    std::uint64_t version = 0;
    bool has_finalizer = false;
    std::string config;  // spec.devices.config as JSON, or empty.
    // spec.devices.requests as JSON if any request has tolerations, and otherwise empty.
    std::string tolerating_requests;
    DevicePreparation preparation;
    bool is_ahead_of_watch = false;  // Whether this version came from the response to a write.
    MaybeAllocation being_written;   // The allocation that Kerf is writing to the claim.

    // Returns the claim with `being_written` as its allocation, unless it has one. A write in
    // progress thus holds its devices, even if its pod is deleted meanwhile.
    ResourceClaim for_the_engine() const;
  };

  // Each of these three returns the claim's record if the engine must be told of it, and otherwise
  // null. `stored` is what `object`, from the watch or from a write's response, decodes to.
  const Record* put_watched(ResourceClaim stored, const Json& object);
  const Record* put_written(ResourceClaim stored, const Json& object);
  const Record* set_being_written(const std::string& name, const MaybeAllocation& allocation);
  void erase(const std::string& name) { records_.erase(name); }
  // Returns null if there is no such claim.
  const Record* find(const std::string& name) const;

  void put_class(const Json& object);
  void erase_class(const std::string& name) { class_configs_.erase(name); }
  // Returns a DeviceClass's spec.config as JSON, or an empty string.
  std::string config_of_class(const std::string& name) const;

  void put_slice(const Json& object);
  void erase_slice(const std::string& name) { slices_.erase(name); }
  // Returns the binding conditions that ResourceSlices publish for the allocation's devices.
  ConditionsByDevice binding_conditions_of(const DeviceAllocation& allocation) const;

 private:
  struct SliceConditions {
    std::int64_t generation = 0;
    ConditionsByDevice devices;
  };

  std::map<std::string, SliceConditions> slices_;  // Only slices with conditions, by name.
  absl::flat_hash_map<std::string, Record> records_;
  absl::flat_hash_map<std::string, std::string> class_configs_;
};

inline constexpr std::string_view kClaimFinalizer = "resource.kubernetes.io/delete-protection";

}  // namespace kerf
